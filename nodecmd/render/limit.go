package render

import (
	"strings"

	"codex-node/store/text"
)

// A limit is how much of a tool's text is shown. The Control UI gives up on Markdown
// in a message over 40,000 characters, so the limits of one item add up to less.
type limit struct{ bytes, lines int }

var (
	outputLimit  = limit{bytes: 12 << 10, lines: 200}
	commandLimit = limit{bytes: 20 << 10, lines: 1000}
	// patchLimit is shared by the diffs of one file change.
	patchLimit = limit{bytes: 32 << 10, lines: 2000}
	// noLimit is beyond the size of any item.
	noLimit = limit{bytes: 1 << 28, lines: 1 << 28}
)

// maxCleanedFactor is how many times its limit a text may be and still be cleaned
// whole, in case it then fits. Of a longer one only the two ends are read.
const maxCleanedFactor = 4

// fit cleans s and, if it is too long, puts a mark in place of its middle.
func (l limit) fit(s string) string {
	if len(s) <= maxCleanedFactor*l.bytes {
		s = clean(s)
	}
	s = strings.TrimSuffix(s, "\n")
	if len(s) <= l.bytes && strings.Count(s, "\n") < l.lines {
		return s
	}
	head := firstLines(text.Head(s, l.bytes/2), l.lines/2)
	tail := lastLines(text.Tail(s[len(head):], l.bytes/2), l.lines/2)
	middle := s[len(head) : len(s)-len(tail)]
	gap := count(len(middle), "byte")
	if len(middle) > 1 && middle[0] == '\n' && middle[len(middle)-1] == '\n' {
		gap = count(strings.Count(middle, "\n")-1, "line")
	}
	return clean(strings.TrimRight(head, "\r")) + "\n[" + ellipsis + " " + gap + " omitted " + ellipsis + "]\n" + clean(tail)
}

// firstLines keeps at most n lines of s. It drops the last, unfinished one unless
// that is most of the text.
func firstLines(s string, n int) string {
	end := -1
	for range n {
		next := strings.IndexByte(s[end+1:], '\n')
		if next < 0 {
			if end < len(s)/2 {
				return s
			}
			break
		}
		end += 1 + next
	}
	return s[:max(end, 0)]
}

// lastLines is firstLines from the other end.
func lastLines(s string, n int) string {
	start := len(s)
	for range n {
		previous := strings.LastIndexByte(s[:start], '\n')
		if previous < 0 {
			if start > len(s)/2 {
				return s
			}
			break
		}
		start = previous
	}
	return s[min(start+1, len(s)):]
}
