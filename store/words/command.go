package words

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxWrappers is how many shells deep a command is unwrapped. Codex adds one, and
// the model sometimes another.
const maxWrappers = 3

// A shell is known by its options, in lower case.
type shell struct {
	// script has the options that the command follows, and harmless those that may come before.
	script, harmless []string
}

var (
	posixShell = shell{script: []string{"-c", "-lc", "-cl"}, harmless: []string{"-l", "--login"}}
	powerShell = shell{script: []string{"-command", "-c"}, harmless: []string{"-noprofile", "-nologo", "-noninteractive"}}

	shells = map[string]shell{
		"sh": posixShell, "bash": posixShell, "zsh": posixShell, "dash": posixShell, "ksh": posixShell, "fish": posixShell,
		"powershell": powerShell, "pwsh": powerShell,
		"cmd": {script: []string{"/c"}, harmless: []string{"/d", "/s"}},
	}

	// systemFolder matches where shells are installed. A program elsewhere is not
	// hidden for being called bash, since it may have come with a repository.
	systemFolder = regexp.MustCompile(`^(/(bin|usr|opt|snap|nix|gnu/store|run/current-system|etc/profiles|home/linuxbrew|data/data/com\.termux/files/usr)|` +
		`[a-z]:/(windows|program files|program files \(x86\)|msys64|cygwin64)|` +
		`([a-z]:)?/(home|users)/[^/]+/(\.nix-profile|\.linuxbrew|\.local/bin|\.dotnet/tools|scoop|appdata/local/(microsoft/windowsapps|programs)))/`)
)

// Command returns the script of a command line that only hands one to a shell, such
// as /bin/bash -c 'make test'. Any other line is returned as it is.
func Command(line string) string {
	for range maxWrappers {
		script, ok := scriptOf(line)
		if !ok {
			break
		}
		line = script
	}
	return line
}

func scriptOf(line string) (script string, ok bool) {
	program, rest, ok := cutWord(line)
	if !ok {
		return "", false
	}
	known, ok := shellAt(program)
	for ok {
		var option string
		option, rest, ok = cutWord(rest)
		option = strings.ToLower(option)
		if ok && slices.Contains(known.script, option) {
			script, rest, ok = cutWord(rest)
			return script, ok && rest == "" && strings.TrimSpace(script) != ""
		}
		ok = ok && slices.Contains(known.harmless, option)
	}
	return "", false
}

func shellAt(program string) (shell, bool) {
	program = strings.ToLower(strings.ReplaceAll(program, `\`, "/"))
	known, ok := shells[strings.TrimSuffix(path.Base(program), ".exe")]
	if ok && strings.Contains(program, "/") {
		return known, systemFolder.MatchString(path.Clean(program))
	}
	return known, ok
}

// cutWord takes the first word off a line, in the POSIX quoting that Codex uses on
// every system. It fails where a shell would do more than remove the quotes.
func cutWord(line string) (word, rest string, ok bool) {
	var out strings.Builder
	var quote byte
	for i := 0; i < len(line); i++ {
		c := line[i]
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == '\'':
			out.WriteByte(c)
		case c == '$', c == '`':
			return "", "", false
		case c == '\\':
			i++
			if i == len(line) || line[i] == '\n' {
				return "", "", false
			}
			if quote == '"' && strings.IndexByte("\"\\$`", line[i]) < 0 {
				out.WriteByte(c)
			}
			out.WriteByte(line[i])
		case quote == '"':
			out.WriteByte(c)
		case c == '\'', c == '"':
			quote = c
		case c == ' ':
			return out.String(), strings.TrimLeft(line[i:], " "), true
		case strings.IndexByte("\t\r\n;&|<>()*?[{~#", c) >= 0:
			return "", "", false
		default:
			out.WriteByte(c)
		}
	}
	return out.String(), "", quote == 0 && line != ""
}
