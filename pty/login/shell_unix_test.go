//go:build unix

package login

import (
	"io"
	"slices"
	"strings"
	"testing"
)

// FuzzReadVariables checks that a variable comes through exactly, whatever it holds,
// whatever the profile prints around it, and wherever a read ends.
func FuzzReadVariables(f *testing.F) {
	f.Add("Welcome!\nA=1\x00", "two\nlines=2", "[1] done", uint16(40))
	f.Add("MARKbegin", "MARKen", "", uint16(0))
	const begin, end = "MARKbegin\n", "MARKend\n"
	f.Fuzz(func(t *testing.T, greeting, value, jobLine string, cut uint16) {
		for _, printed := range []string{greeting, value, jobLine + "\n"} {
			if strings.Contains(printed, begin) || strings.Contains(printed, end) {
				return // the real marks are random
			}
		}
		value = strings.ReplaceAll(value, "\x00", "")
		if strings.Contains(value, end) {
			return
		}
		// Nothing tells a line of a background job that looks like a variable from a real one.
		if strings.ContainsAny(jobLine, "=\x00") {
			jobLine = ""
		}
		output := greeting + begin + "FIRST=" + value + "\x00SHLVL=2\x00" + jobLine + "\nLAST=\x00" + end + greeting
		at := int(cut) % len(output)
		got, err := readVariables(io.MultiReader(strings.NewReader(output[:at]), strings.NewReader(output[at:])), begin, end)
		if want := []string{"FIRST=" + value, "LAST="}; err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}
