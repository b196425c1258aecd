package assistant

import (
	"fmt"
	"hash/crc32"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// maxComputerLength keeps a server's name within 30 characters. The Gateway cuts a longer
// one without a word, and an automation's script would then never find it.
const maxComputerLength = 30 - len(serverPrefix)

const serverPrefix = "codex-"

// Computer is a computer's name in small ASCII letters and digits, with a dash between
// words. The names of its tools hold it, so that they do not depend on which other
// nodes are online.
type Computer string

// ComputerNamed makes a Computer from a node's name in the Gateway.
func ComputerNamed(name string) Computer {
	lost := false
	// Decomposing sets an accent apart from its letter, so that only the accent is dropped.
	ascii := strings.Map(func(r rune) rune {
		switch {
		case r == '\'', r == '’', unicode.IsMark(r):
			return -1
		case !unicode.IsLetter(r) && !unicode.IsDigit(r):
			return ' '
		case r > unicode.MaxASCII:
			lost = true
			return ' '
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(name))
	short := strings.Join(strings.Fields(ascii), "-")
	if short != "" && !lost && len(short) <= maxComputerLength {
		return Computer(short)
	}
	// What is left might be another computer's name too.
	suffix := fmt.Sprintf("-%06x", crc32.ChecksumIEEE([]byte(name))>>8)
	short = strings.TrimSuffix(short[:min(len(short), maxComputerLength-len(suffix))], "-")
	return Computer(strings.TrimPrefix(short+suffix, "-"))
}

func (c Computer) server() string { return serverPrefix + string(c) }

func (c Computer) toolName(tool string) string {
	return strings.ReplaceAll(c.server(), "-", "_") + "_" + tool
}

// scriptName is the server's name in an automation's script, which is in camel case.
func (c Computer) scriptName() string {
	words := strings.Split(string(c), "-")
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:]
	}
	return "codex" + strings.Join(words, "")
}
