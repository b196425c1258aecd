package render

import "strings"

// Fenced returns a tool's text as a block of Markdown in which it can only be code.
func Fenced(s string) string {
	var out strings.Builder
	writeFence(&out, "", clean(s))
	return out.String()
}
