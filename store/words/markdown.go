package words

import "strings"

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

// takes reports whether the next line is code or blank, and so has nothing to rewrite.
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

// rewrite calls replace at each offset outside code where markdown has one of the
// characters in marks. replace returns a new text and how many bytes it replaces, or 0
// to change nothing.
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
		// stray has the backticks that nothing closes. They are escaped before a
		// replacement, whose own backticks could otherwise close them.
		var stray [][2]int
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
