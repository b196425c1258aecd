package text

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	esc = 0x1B
	del = 0x7F
	// c1Offset leads from a C1 control to the letter that stands for it after ESC.
	c1Offset = 0x40
)

// sequenceLen measures the control character that s begins with, together with
// the rest of the escape sequence (ECMA-48) that it opens, if any.
func sequenceLen(s string) int {
	r, n := utf8.DecodeRuneInString(s)
	var kind rune
	switch {
	case r == esc && within(s, n, '0', '~'):
		kind = rune(s[n])
		n++
	case r == esc:
		return skipOne(s, skipAll(s, n, ' ', '/'), '0', '~')
	case r > del:
		kind = r - c1Offset
	}
	switch kind {
	case '[':
		return skipOne(s, skipAll(s, skipAll(s, n, '0', '?'), ' ', '/'), '@', '~')
	case ']', 'P', 'X', '^', '_':
		return n + controlStringLen(s[n:])
	}
	return n
}

// controlStringLen measures a title, link target or the like, with its
// terminator. One that is never terminated counts as text, or a stray byte in
// binary output would hide everything after it.
func controlStringLen(s string) int {
	end := strings.IndexFunc(s, unicode.IsControl)
	if end < 0 {
		return 0
	}
	for _, terminator := range [...]string{"\a", "\x1b\\", "\u009c"} {
		if strings.HasPrefix(s[end:], terminator) {
			return end + len(terminator)
		}
	}
	return 0
}

func within(s string, i int, low, high byte) bool {
	return i < len(s) && low <= s[i] && s[i] <= high
}

func skipOne(s string, i int, low, high byte) int {
	if within(s, i, low, high) {
		i++
	}
	return i
}

func skipAll(s string, i int, low, high byte) int {
	for within(s, i, low, high) {
		i++
	}
	return i
}
