package screen

import (
	"bytes"
	"strings"
)

// State is what a program says that it is doing.
type State int

// The states. A program that has said nothing is Unreported.
const (
	Unreported State = iota
	Idle
	Working
	AwaitingPermission
	AwaitingAnswer
)

// Report is what a program has told its terminal about itself.
type Report struct {
	// Titled is set by the first title, and stays set when Title is cleared.
	Titled bool
	Title  string
	State  State
}

// Report returns the latest title and state.
func (s *Screen) Report() Report { return s.report }

// AskedColours reports whether the program has asked for the background colour.
func (s *Screen) AskedColours() bool { return s.askedColours }

// isConsoleTitle knows the title that a Windows console gives itself: its program's path.
func isConsoleTitle(title []byte) bool { return bytes.HasSuffix(bytes.ToLower(title), []byte(".exe")) }

// parseState reads the body of OSC 7501, such as "state=blocked:app=codex:kind=question".
func parseState(body string) State {
	fields := map[string]string{}
	for field := range strings.SplitSeq(body, ":") {
		name, value, _ := strings.Cut(field, "=")
		fields[name] = value
	}
	switch {
	case strings.HasPrefix(fields["id"], "startup/"): // such as whether to trust a folder, which no turn waits for
		return Idle
	case fields["state"] == "working":
		return Working
	case fields["state"] != "blocked":
		return Idle
	case fields["kind"] == "question":
		return AwaitingAnswer
	}
	return AwaitingPermission
}
