package search

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"codex-node/store/text"
)

// The parts of an excerpt, in bytes.
const (
	// bytesBefore is few enough for the match to show in a narrow window.
	bytesBefore = 40
	bytesAfter  = 100
	// maxQuoted is the most that is shown of the match itself.
	maxQuoted = 300
	// maxWordBytes is the most that is left out so as not to cut a word in two.
	maxWordBytes = 16
)

const ellipsis = "…"

// Range is a part of a string, in bytes.
type Range struct{ Start, End int }

// excerptOf returns a part of s with what is around it. The range is one of s once folded.
func excerptOf(s string, folded Range) string {
	match := unfold(s, folded)
	before := text.Tail(s[:match.Start], bytesBefore)
	quoted := text.Head(s[match.Start:match.End], maxQuoted)
	rest := s[match.Start+len(quoted):]
	after := text.Head(rest, bytesAfter)
	if len(before) < match.Start {
		if space := strings.IndexByte(before, ' '); space >= 0 && space < maxWordBytes {
			before = before[space+1:]
		}
		before = ellipsis + before
	}
	if len(after) < len(rest) {
		if space := strings.LastIndexByte(after, ' '); space >= len(after)-maxWordBytes {
			after = after[:space]
		}
		after += ellipsis
	}
	return strings.Clone(before + quoted + after) // or a match that is all of it would keep s alive
}

// Marks returns where the terms of a query are in a line of text.
func Marks(line string, terms []string) []Range {
	folded, _ := parseTerms(terms) // what cannot be searched for marks nothing
	return marksIn(line, folded)
}

// marksIn returns where the terms are in s, in order, with those that touch joined.
func marksIn(s string, terms []string) []Range {
	folded := fold(s)
	var found []Range
	for _, term := range terms {
		for from := 0; ; {
			at := strings.Index(folded[from:], term)
			if at < 0 {
				break
			}
			from += at + len(term)
			found = append(found, unfold(s, Range{from - len(term), from}))
		}
	}
	slices.SortFunc(found, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	var marks []Range
	for _, r := range found {
		if last := len(marks) - 1; last >= 0 && r.Start <= marks[last].End {
			marks[last].End = max(marks[last].End, r.End)
		} else {
			marks = append(marks, r)
		}
	}
	return marks
}

// unfold returns the whole characters of s that make up a range of s once folded.
// Folding changes the length of some, and joins a letter with its accents.
func unfold(s string, folded Range) Range {
	var r Range
	for position := 0; position < folded.End && r.End < len(s); {
		if position <= folded.Start {
			r.Start = r.End
		}
		rest := s[r.End:]
		size, foldedSize := 1, 1
		// An ASCII byte folds to one byte, unless an accent follows it.
		next := rest[min(1, len(rest)-1)]
		if rest[0] >= utf8.RuneSelf || next >= utf8.RuneSelf {
			size = norm.NFC.NextBoundaryInString(rest, true)
			foldedSize = len(fold(rest[:size]))
		}
		r.End += size
		position += foldedSize
	}
	return r
}
