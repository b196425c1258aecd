package words

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"codex-node/store/text"
)

// A fence follows the fenced code blocks of Markdown, line by line.
type fence struct {
	// opening is the run of backticks or tildes that began the current block, and
	// margin what came before it on its line.
	opening, margin string
}

// takes reports whether the next line belongs to a fenced block.
func (f *fence) takes(line string) bool {
	// A fence may be indented, quoted, or the first thing in a list item.
	content := strings.TrimLeft(line, " \t>")
	if f.opening == "" {
		content = content[listMarker(content):]
	}
	if !strings.HasPrefix(content, "```") && !strings.HasPrefix(content, "~~~") {
		return f.opening != ""
	}
	rest := strings.TrimLeft(content, content[:1])
	run := content[:len(content)-len(rest)]
	margin := line[:len(line)-len(content)]
	switch {
	case f.opening != "":
		if strings.HasPrefix(run, f.opening) && strings.TrimSpace(rest) == "" && f.isAtSameDepth(margin) {
			*f = fence{}
		}
	case run[0] == '`' && strings.Contains(rest, "`"):
		return false // a code span
	default:
		*f = fence{opening: run, margin: margin}
	}
	return true
}

// isAtSameDepth reports whether a fence after that margin can close the block. One that
// is quoted or indented further is part of the code.
func (f *fence) isAtSameDepth(margin string) bool {
	const maxIndent = 3
	return len(margin) <= len(f.margin)+maxIndent && strings.Count(margin, ">") == strings.Count(f.margin, ">")
}

// listMarker returns the length of the bullet or number that s starts with, or 0.
func listMarker(s string) int {
	rest := strings.TrimLeft(s, "0123456789")
	markers := ".)"
	if len(rest) == len(s) {
		markers = "-+*"
	}
	if len(rest) < 2 || rest[1] != ' ' || !strings.Contains(markers, rest[:1]) {
		return 0
	}
	return len(s) - len(strings.TrimLeft(rest[1:], " "))
}

// CloseFence ends a code block that Markdown leaves open, so that more can follow.
func CloseFence(markdown string) string {
	var code fence
	for line := range strings.Lines(markdown) {
		code.takes(line)
	}
	if code.opening == "" || code.margin != "" { // a block inside a quote or a list ends with that
		return markdown
	}
	return markdown + "\n" + code.opening
}

// codeLines tells which lines of Markdown are code, fenced or indented.
type codeLines struct {
	fence               fence
	inParagraph, inList bool
}

func (c *codeLines) takes(line string) bool {
	if c.fence.takes(line) || strings.TrimSpace(line) == "" {
		c.inParagraph = false
		return true
	}
	indented := strings.HasPrefix(line, "    ") || line[0] == '\t'
	if indented && !c.inParagraph && !c.inList {
		return true
	}
	if line[0] != ' ' && !indented {
		c.inList = listMarker(line) > 0
	}
	c.inParagraph = true
	return false
}

// rewrite offers replace each place outside code at which Markdown has one of the
// marks. replace returns a text and how many bytes that stands for, or 0 to pass.
func rewrite(markdown, marks string, replace func(at int) (string, int)) string {
	var (
		out    strings.Builder
		code   codeLines
		copied int
	)
	marks += "`\\"
	for at := 0; at < len(markdown); {
		line, _, _ := strings.Cut(markdown[at:], "\n")
		start, end := at, at+len(line)
		if code.takes(line) {
			at = end + 1
			continue
		}
		spans := codeSpans{line: line}
		var stray [][2]int // backticks that nothing closes, until a replacement brings others
		for at < end {
			skipped := strings.IndexAny(markdown[at:end], marks)
			if skipped < 0 {
				break
			}
			at += skipped
			switch markdown[at] {
			case '\\':
				// An escaped colon takes those after it along, as they are one mark.
				at = end - len(strings.TrimLeft(markdown[min(at+len(`\x`), end):end], ":"))
			case '`':
				length, isSpan := spans.at(at - start)
				if !isSpan {
					stray = append(stray, [2]int{at, at + length})
				}
				at += length
			default:
				replacement, length := replace(at)
				if length > 0 && replacement != markdown[at:at+length] {
					for _, run := range stray {
						out.WriteString(markdown[copied:run[0]])
						out.WriteString(strings.Repeat("\\`", run[1]-run[0]))
						copied = run[1]
					}
					stray = nil
					out.WriteString(markdown[copied:at])
					out.WriteString(replacement)
					copied = at + length
				}
				at += max(length, 1)
			}
		}
		at = max(at, end+1)
	}
	if copied == 0 {
		return markdown
	}
	return out.String() + markdown[copied:]
}

// codeSpans finds the inline code of one line.
type codeSpans struct {
	line string
	// lastRun maps a number of backticks to where the last such run starts. It saves
	// searching the whole line for each run that nothing closes.
	lastRun map[int]int
}

// at returns the length of the code span that starts at an offset, or else that of
// the backticks there.
func (c *codeSpans) at(offset int) (length int, isSpan bool) {
	if c.lastRun == nil {
		c.lastRun = map[int]int{}
		for start, n := c.nextRun(0); n > 0; start, n = c.nextRun(start + n) {
			c.lastRun[n] = start
		}
	}
	_, opening := c.nextRun(offset)
	if c.lastRun[opening] <= offset {
		return opening, false
	}
	start, n := c.nextRun(offset + opening)
	for n != opening {
		start, n = c.nextRun(start + n)
	}
	return start + n - offset, true
}

func (c *codeSpans) nextRun(from int) (start, length int) {
	skipped := strings.IndexByte(c.line[from:], '`')
	if skipped < 0 {
		return len(c.line), 0
	}
	run := c.line[from+skipped:]
	return from + skipped, len(run) - len(strings.TrimLeft(run, "`"))
}

// oneLine leaves of a value only what shows as it reads.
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
