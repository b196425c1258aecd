package text

import (
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Plain removes escape sequences and every control character but tab and line
// feed. A carriage return ends a line, and an invalid byte becomes U+FFFD.
func Plain(s string) string {
	n := plainPrefix(s)
	if n == len(s) {
		return s
	}
	var out strings.Builder
	out.Grow(len(s))
	for {
		out.WriteString(s[:n])
		s = s[n:]
		if s == "" {
			return out.String()
		}
		r, size := utf8.DecodeRuneInString(s)
		switch r {
		case '\r':
			size = len(s) - len(strings.TrimLeft(s, "\r"))
			if !strings.HasPrefix(s[size:], "\n") {
				out.WriteByte('\n')
			}
		case utf8.RuneError:
			out.WriteRune(r)
		default:
			size = sequenceLen(s)
		}
		s = s[size:]
		n = plainPrefix(s)
	}
}

// plainPrefix counts the leading bytes of s that Plain keeps as they are.
func plainPrefix(s string) int {
	for i := 0; i < len(s); {
		if c := s[i]; isPrintableASCII(c) || c == '\n' || c == '\t' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if size == 1 || unicode.IsControl(r) {
			return i
		}
		i += size
	}
	return len(s)
}

func isPrintableASCII(c byte) bool { return ' ' <= c && c < del }

// OneLine makes each run of white space in s one space, removes escape sequences
// and control characters, trims the result and cuts it to limit UTF-16 units.
// It reads no further than it must, so s may be huge.
func OneLine(s string, limit int) string {
	if len(s) <= limit && isTidyASCII(s) {
		return s
	}
	var out strings.Builder
	out.Grow(min(len(s), limit))
	spaces, inRun := 0, false // spaces wait for a visible character, which trims the end
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		wasInRun := inRun
		inRun = isSpace(r)
		switch {
		case inRun:
			if !wasInRun && out.Len() > 0 {
				spaces++
			}
		case unicode.IsControl(r):
			size = sequenceLen(s)
		default:
			for ; spaces > 0 && limit > 0; spaces-- {
				out.WriteByte(' ')
				limit--
			}
			limit -= utf16.RuneLen(r)
			if limit < 0 {
				return out.String()
			}
			out.WriteRune(r)
		}
		s = s[size:]
	}
	return out.String()
}

// isTidyASCII reports whether s is printable ASCII words with single spaces between.
func isTidyASCII(s string) bool {
	previous := byte(' ')
	for i := range len(s) {
		c := s[i]
		extraSpace := c == ' ' && previous == ' '
		if extraSpace || !isPrintableASCII(c) {
			return false
		}
		previous = c
	}
	return previous != ' '
}

// isSpace is JavaScript's notion of white space, by which the Gateway trims titles.
func isSpace(r rune) bool {
	if r == '\u0085' {
		return false
	}
	return r == '\uFEFF' || unicode.IsSpace(r)
}

// IsBidiControl reports whether r changes the direction of the text after it,
// and so can make a line read differently from what it holds. The marks that
// right-to-left prose needs (U+200E, U+200F, U+061C) do not count.
func IsBidiControl(r rune) bool {
	embedsOrOverrides := '\u202A' <= r && r <= '\u202E'
	isolates := '\u2066' <= r && r <= '\u2069'
	return embedsOrOverrides || isolates
}

// WithoutBidi removes the characters for which IsBidiControl holds.
func WithoutBidi(s string) string {
	const leadByte = 0xE2 // of each of them in UTF-8
	if strings.IndexByte(s, leadByte) < 0 {
		return s
	}
	return strings.Map(func(r rune) rune {
		if IsBidiControl(r) {
			return -1
		}
		return r
	}, s)
}
