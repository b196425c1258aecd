package screen

import (
	"strings"
	"testing"
	"unicode"
)

func TestReport(t *testing.T) {
	state := func(body string) string { return "\x1b]7501;" + body + "\x1b\\" }
	for output, want := range map[string]Report{
		"plain text":                                                      {},
		"\x1b]0;one\a\x1b]2;two\x1b\\":                                    {Titled: true, Title: "two"},
		"\x1b]0;one\a\x1b]0;\a":                                           {Titled: true},
		"\x1b]0;C:\\bin\\codex.EXE\a":                                     {},
		state("state=working:app=codex"):                                  {State: Working},
		state("state=working") + state("state=done:app=codex"):            {State: Idle},
		state("state=blocked:app=codex:kind=permission"):                  {State: AwaitingPermission},
		state("kind=question:state=blocked"):                              {State: AwaitingAnswer},
		state("state=blocked:kind=newer"):                                 {State: AwaitingPermission},
		state("state=blocked:app=codex:kind=permission:id=startup/trust"): {State: Idle},
	} {
		for cut := range len(output) {
			var s Screen
			s.Observe([]byte(output[:cut]))
			s.Observe([]byte(output[cut:]))
			if got := s.Report(); got != want {
				t.Errorf("%q cut at %d: got %+v, want %+v", output, cut, got, want)
			}
		}
	}
}

// FuzzReport checks that the report does not depend on how the output is cut into reads,
// and that nothing which came before keeps a title and a state from being read.
func FuzzReport(f *testing.F) {
	f.Add("\x1b]0;one\a\x1b]7501;state=blocked:kind=question\x1b\\", "a title; é", uint16(7))
	f.Add("\x1b]2;never ended", "", uint16(1))
	f.Add("\x1bP\x1b]7501;=:=:id=startup/", "0;x", uint16(3))
	f.Fuzz(func(t *testing.T, output, title string, cut uint16) {
		characters := []rune(output)
		at := int(cut) % (len(characters) + 1)
		var whole, pieces Screen
		whole.Observe([]byte(string(characters)))
		pieces.Observe([]byte(string(characters[:at])))
		pieces.Observe([]byte(string(characters[at:])))
		if whole.Report() != pieces.Report() {
			t.Fatalf("whole %+v, in pieces %+v", whole.Report(), pieces.Report())
		}

		title = strings.ToValidUTF8(title, "?") + " | codex"
		if strings.ContainsFunc(title, unicode.IsControl) || len(title) > maxSequenceBytes/2 {
			return
		}
		whole.Observe([]byte("\x1b]0;" + title + "\a\x1b]7501;state=working\x1b\\"))
		if got, want := whole.Report(), (Report{Titled: true, Title: title, State: Working}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
