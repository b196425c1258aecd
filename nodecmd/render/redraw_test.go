package render

import (
	"strings"
	"testing"
)

// FuzzCollapseProgress checks that a command cannot hide a line of its output by
// going back to the line's start.
func FuzzCollapseProgress(f *testing.F) {
	f.Add("10% a\r20% b", "\r30% c\n")
	f.Add("\x1b[", "\x1b[1Gdone\r\n")
	f.Fuzz(func(t *testing.T, before, after string) {
		const warning = "the disk was erased"
		got := collapseProgress(before + "\r" + warning + "\rall is well\r" + after)
		if !strings.Contains(got, warning) {
			t.Errorf("got %q", got)
		}
	})
}
