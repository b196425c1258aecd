// Package text shortens and cleans strings that came from a Codex home, so that
// they fit the Gateway's limits and cannot steer a terminal. Nothing here splits
// a character, and text that needs no change is returned without a copy.
package text

import (
	"unicode/utf16"
	"unicode/utf8"
)

// FitsUTF16 reports whether s is at most limit UTF-16 units long, which is how
// the Gateway measures strings.
func FitsUTF16(s string, limit int) bool {
	return len(CutUTF16(s, limit)) == len(s)
}

// CutUTF16 returns the longest start of s that is at most limit UTF-16 units long.
func CutUTF16(s string, limit int) string {
	if len(s) <= limit { // a unit takes at least one byte
		return s
	}
	for i, r := range s {
		limit -= utf16.RuneLen(r)
		if limit < 0 {
			return s[:i]
		}
	}
	return s
}

// Head returns the longest start of s that is at most limit bytes long.
func Head(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	end := max(limit, 0)
	for end > 0 && limit-end < utf8.UTFMax-1 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end]
}

// Tail returns the longest end of s that is at most limit bytes long.
func Tail(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	s = s[len(s)-max(limit, 0):]
	for skipped := 0; s != "" && skipped < utf8.UTFMax-1 && !utf8.RuneStart(s[0]); skipped++ {
		s = s[1:]
	}
	return s
}
