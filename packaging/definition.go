// Package packaging installs a command as a service of the system it runs on:
// a systemd unit, a launchd agent or a Scheduled Task.
//
// Describe the command in a Definition, and hand it to a Service. Role.Find reads
// an installed one back. The subpackages build on that: instance finds and runs
// this computer's node, install has the service verbs, doctor checks the result,
// and account changes user. The folder also holds the release build's configuration.
//
// kardianos/service asks systemd for a service's state. It does not write the
// definitions, because it cannot give their text without installing it, which
// --dry-run and the test for a changed definition need, and because it leaves %, $
// and spaces in a unit unescaped. On macOS it uses launchctl's load and unload,
// which report success when they fail. On Windows it makes a system service, which
// cannot run as the user without their password, so a Scheduled Task is used.
package packaging

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

const (
	// formatMark is in every definition written here, with the format's version.
	formatMark = "Written by codex-node install, format 1"

	// restartSeconds is the pause before a command that ended is started again.
	restartSeconds = 2
	// stopSeconds is how long a command has to end its terminals before it is killed.
	stopSeconds = 20
	// pollInterval is how often a service that is stopping is asked whether it has.
	pollInterval = 50 * time.Millisecond
)

// Definition is what a service runs. Other users may be able to read it, so it
// holds no secret.
type Definition struct {
	Description string            `json:"description"`
	Program     string            `json:"program"` // an absolute path
	Args        []string          `json:"args"`
	Env         map[string]string `json:"env"`
	// User is the account of a system service.
	User string `json:"-"`
}

// Flag returns the value that follows an argument such as "--state-dir", or "".
func (d Definition) Flag(name string) string {
	if i := slices.Index(d.Args, name); i >= 0 && i+1 < len(d.Args) {
		return d.Args[i+1]
	}
	return ""
}

func (d Definition) command() []string { return append([]string{d.Program}, d.Args...) }

func (d Definition) envNames() []string { return slices.Sorted(maps.Keys(d.Env)) }

// validate refuses the text that at least one of the formats has no way to spell.
func (d Definition) validate() error {
	values := append(d.command(), d.Description, d.User)
	values = slices.AppendSeq(values, maps.Values(d.Env))
	for _, value := range values {
		if !utf8.ValidString(value) || strings.ContainsFunc(value, unwritable) {
			return fmt.Errorf("a service definition cannot hold %q: it has a control character or is not UTF-8", value)
		}
	}
	return nil
}

func unwritable(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Noncharacter_Code_Point, r)
}
