package render

import (
	"strings"
	"unicode"
)

// toLineStart makes a carriage return of the other ways in which programs go back to draw
// a line again. One backspace is left alone, since manual pages write bold text with it.
var toLineStart = strings.NewReplacer(
	"\x1b[G", "\r", "\x1b[0G", "\r", "\x1b[1G", "\r", "\b\b", "\r",
	"\n\x1b[A", "\r", "\n\x1b[1A", "\r", "\n\x1b[F", "\r", "\n\x1b[1F", "\r", "\n\x1b[2K\x1b[1A", "\r",
)

// collapseProgress keeps only the last state of each progress bar or spinner in a
// command's output. Other text before a carriage return stays, although a terminal
// would draw over it, so that output cannot hide a part of itself.
func collapseProgress(output string) string {
	if strings.ContainsAny(output, "\x1b\b") {
		output = toLineStart.Replace(output)
	}
	if strings.Count(output, "\r") == strings.Count(output, "\r\n") {
		return output
	}
	var out strings.Builder
	for line := range strings.Lines(output) {
		var last frame
		for drawn := range strings.SplitSeq(strings.TrimSuffix(line, "\n"), "\r") {
			next := newFrame(drawn)
			if isBlank(next.text) {
				continue
			}
			if last.text != "" && !next.updates(last) {
				writeAll(&out, last.text, "\n")
			}
			last = next
		}
		writeAll(&out, last.text, "\n")
	}
	return out.String()
}

// A frame is what a program drew on a line before it went back to the line's start.
type frame struct {
	text string
	// label is the text without its numbers, their units and any drawing.
	label string
	// hasGauge says that it has a percentage, or a count such as 3/10.
	hasGauge bool
}

func newFrame(drawn string) frame {
	f := frame{text: clean(drawn)}
	var label strings.Builder
	var previous rune
	inNumber := false
	for _, r := range f.text {
		switch {
		case unicode.IsDigit(r), r == '?': // the second stands for a number that is not known yet
			inNumber = true
		case r == '%', r == '/':
			f.hasGauge = f.hasGauge || unicode.IsDigit(previous)
		case !unicode.IsLetter(r):
			inNumber = false
		case !inNumber:
			if label.Len() > 0 && !unicode.IsLetter(previous) {
				label.WriteByte(' ')
			}
			label.WriteRune(r)
		}
		previous = r
	}
	f.label = label.String()
	return f
}

// updates reports whether f is a later state of the same bar or spinner. One with a
// gauge may go on to name what is being worked on.
func (f frame) updates(earlier frame) bool {
	if f.label == earlier.label {
		return true
	}
	word, _, _ := strings.Cut(f.label, " ")
	earlierWord, _, _ := strings.Cut(earlier.label, " ")
	return f.hasGauge && earlier.hasGauge && word == earlierWord
}
