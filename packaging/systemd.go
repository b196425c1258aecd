package packaging

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// systemd refuses a program whose path has a quote or a backslash, however it is
// escaped. The shell then takes the path as an argument and replaces itself with that program.
var shellLauncher = []string{"/bin/sh", "-c", `exec "$0" "$@"`}

func systemdUnit(d Definition) string {
	var unit strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&unit, format+"\n", args...) }
	target := "default.target"

	line("# %s", formatMark)
	line("# The next install rewrites this file. Add settings with systemctl edit.")
	line("[Unit]")
	line("Description=%s", doubled(d.Description, "%"))
	line("StartLimitIntervalSec=0")
	line("\n[Service]")
	line("ExecStart=%s", unitCommand(d.command()))
	for _, name := range d.envNames() {
		line("Environment=%s", unitWord(name+"="+d.Env[name]))
	}
	if d.User != "" {
		target = "multi-user.target"
		line("User=%s", doubled(d.User, "%"))
	}
	line("Restart=always")
	line("RestartSec=%d", restartSeconds)
	line("TimeoutStopSec=%d", stopSeconds)
	line("# The node ends its own terminals. Codex's shared daemon must outlive it.")
	line("KillMode=process")
	line("# A command that runs out of memory in one terminal must not end the others.")
	line("OOMPolicy=continue")
	line("\n[Install]")
	line("WantedBy=%s", target)
	return unit.String()
}

func unitCommand(command []string) string {
	if strings.ContainsAny(command[0], `"'\`) {
		command = slices.Concat(shellLauncher, command)
	}
	// Variables are expanded in the arguments, but not in the program's path.
	words := []string{unitWord(command[0])}
	for _, arg := range command[1:] {
		words = append(words, unitWord(doubled(arg, "$")))
	}
	return strings.Join(words, " ")
}

func unitWord(text string) string {
	if text != "" && !strings.ContainsAny(text, ` "'\;$%`) {
		return text
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(text) + `"`
}

func doubled(text, special string) string { return strings.ReplaceAll(text, special, special+special) }
func halved(text, special string) string  { return strings.ReplaceAll(text, special+special, special) }

// parseSystemdUnit reads what systemdUnit writes, and the usual edits by hand.
func parseSystemdUnit(unit string) (Definition, error) {
	d := Definition{Env: map[string]string{}}
	var command []string
	unit = strings.ReplaceAll(strings.ReplaceAll(unit, "\r\n", "\n"), "\\\n", " ")
	for line := range strings.Lines(unit) {
		key, value, _ := strings.Cut(line, "=")
		value = halved(strings.Trim(value, " \t\n"), "%") // to systemd, other spaces are text
		switch strings.TrimSpace(key) {
		case "Description":
			d.Description = value
		case "User":
			d.User = value
		case "ExecStart":
			command = splitUnitWords(value)
		case "Environment":
			for _, assignment := range splitUnitWords(value) {
				name, value, _ := strings.Cut(assignment, "=")
				d.Env[name] = value
			}
		}
	}
	if len(command) == 0 {
		return d, errors.New("it has no ExecStart line")
	}
	for i := 1; i < len(command); i++ {
		command[i] = halved(command[i], "$")
	}
	if n := len(shellLauncher); len(command) > n && slices.Equal(command[:n], shellLauncher) {
		command = command[n:]
	}
	d.Program, d.Args = command[0], command[1:]
	return d, nil
}

// splitUnitWords splits at the blanks that are outside quotes, and takes the
// character after a backslash as it is.
func splitUnitWords(text string) []string {
	var (
		words  []string
		word   []byte
		inWord bool // a pair of quotes starts a word, though an empty one
		quote  byte
	)
	for i := 0; i < len(text); i++ {
		c := text[i]
		isBlank := c == ' ' || c == '\t'
		if isBlank && quote == 0 {
			if inWord {
				words = append(words, string(word))
			}
			word, inWord = nil, false
			continue
		}
		inWord = true
		isQuote := c == '"' || c == '\''
		switch {
		case c == '\\' && i+1 < len(text):
			i++
			word = append(word, text[i])
		case isQuote && quote == 0:
			quote = c
		case c == quote:
			quote = 0
		default:
			word = append(word, c)
		}
	}
	if inWord {
		words = append(words, string(word))
	}
	return words
}
