package render

import "strings"

// Fenced returns a tool's text as a block of Markdown in which it can only be code.
func Fenced(s string) string {
	var out strings.Builder
	writeFence(&out, "", clean(s))
	return out.String()
}

// CodeSpan returns Markdown that shows one line of text as it is.
func CodeSpan(line string) string {
	var out strings.Builder
	writeCodeSpan(&out, line)
	return out.String()
}
