package render

import "strings"

// CodeSpan returns Markdown that shows one line of text as it is.
func CodeSpan(line string) string {
	var out strings.Builder
	writeCodeSpan(&out, line)
	return out.String()
}
