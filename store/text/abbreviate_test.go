package text

import "testing"

func TestAbbreviateLineMarksEveryCut(t *testing.T) {
	for s, want := range map[string]string{
		"abcd":       "abcd",
		" a\n bc \n": "a bc",
		"abcde":      "abc…",
		"abcd e":     "abc…",
		"abcd😀":      "abc…",
		"ab😀c":       "ab…",
	} {
		if got := AbbreviateLine(s, 4); got != want {
			t.Errorf("AbbreviateLine(%q, 4) = %q, want %q", s, got, want)
		}
	}
}
