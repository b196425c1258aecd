package words

import "strings"

// noSummary is what the model writes below a heading of its reasoning when it has no more to say.
const noSummary = "<!-- -->"

// Reasoning returns a summary of the model's reasoning without the marks that stand for no text.
func Reasoning(summary string) string {
	if !strings.Contains(summary, noSummary) {
		return summary
	}
	a := answer{text: summary}
	without := rewrite(summary, "<", func(at int) (string, int) {
		if !a.isLine(at, noSummary) {
			return "", 0
		}
		rest := strings.TrimLeft(summary[at+len(noSummary):], leadingSpace)
		return "", len(summary) - at - len(rest)
	})
	return strings.TrimSpace(without)
}
