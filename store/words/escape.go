package words

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"codex-node/store/text"
)

// oneLine puts a value on one line, without the characters that could disguise it.
func oneLine(s string) string { return text.OneLine(text.WithoutBidi(s), len(s)) }

// code writes a value as inline code.
func code(s string) string {
	s = oneLine(s)
	spans := codeSpans{line: s}
	longest := 0
	for start, n := spans.nextRun(0); n > 0; start, n = spans.nextRun(start + n) {
		longest = max(longest, n)
	}
	if longest > 0 {
		s = " " + s + " " // Markdown takes one space off each end
	}
	ticks := strings.Repeat("`", longest+1)
	return ticks + s + ticks
}

// blockStart ends just before the character that would make a line a heading, a
// quote, a list item or a rule.
var blockStart = regexp.MustCompile(`^(?:\d+[.)](?: |$)|[-+#>=_])`)

// plain writes a value so that it shows as it is, but for its inline code, which the
// model does mean as code. It escapes no more than it must, since a terminal shows
// the backslashes.
func plain(s string) string {
	s = oneLine(s)
	blockMark := -1
	if start := blockStart.FindString(s); start != "" {
		blockMark = len(strings.TrimSpace(start)) - 1
	}
	var out strings.Builder
	spans := codeSpans{line: s}
	for i := 0; i < len(s); {
		if s[i] == '`' {
			length, isSpan := spans.at(i)
			if isSpan {
				out.WriteString(s[i : i+length])
			} else {
				out.WriteString(strings.Repeat("\\`", length))
			}
			i += length
			continue
		}
		if i == blockMark || isMarkup(s, i) {
			out.WriteByte('\\')
		}
		out.WriteByte(s[i])
		i++
	}
	return out.String()
}

// isMarkup reports whether the byte at i could mean something inside a line.
func isMarkup(s string, i int) bool {
	before, _ := utf8.DecodeLastRuneInString(s[:i])
	after, _ := utf8.DecodeRuneInString(s[i+1:])
	switch s[i] {
	case '*', '~', '|':
		return true
	case '<', '&':
		return after != ' '
	case '_':
		return !isAlphanumeric(before) || !isAlphanumeric(after)
	case '\\':
		return !isAlphanumeric(after)
	case '(', '[', ':':
		return before == ']'
	}
	return false
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
