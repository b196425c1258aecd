package console

import (
	"cmp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"codex-node/nodecmd/catalog"
	"codex-node/store/search"
)

// matchLabels say whose words an excerpt is, in at most labelColumns.
var matchLabels = map[string]string{
	"userMessage":       "you",
	"agentMessage":      "codex",
	"commandExecution":  "ran",
	"script":            "ran",
	"fileChange":        "edit",
	"question":          "asked",
	"enteredReviewMode": "review",
	"exitedReviewMode":  "review",
	"plan":              "plan",
	"goal":              "goal",
	search.TitleMatch:   "title",
	search.BranchMatch:  "branch",
}

const labelColumns = len("branch")

// PrintResultLines prints id, time, folder, title and each excerpt with tabs between, for a pipe.
func (c *Console) PrintResultLines(results []catalog.SearchResult) {
	for _, r := range results {
		when := time.Unix(r.UpdatedAt, 0).UTC().Format(time.RFC3339)
		c.Print(SafeLine(r.ThreadID), "\t", when, "\t", pathField(r.Cwd), "\t", SafeLine(r.Title))
		for _, match := range r.Matches {
			c.Print("\t", match.Excerpt)
		}
		c.Print("\n")
	}
}

// PrintResults prints each thread with its excerpts, and marks the terms in them.
func (c *Console) PrintResults(results []catalog.SearchResult, terms []string, now time.Time) {
	rows := make([]catalog.Row, len(results))
	for i, r := range results {
		rows[i].ThreadID = r.ThreadID
	}
	for i, id := range shortIDs(rows) {
		r := results[i]
		if i > 0 {
			c.Print("\n")
		}
		title := cmp.Or(SafeLine(r.Title), untitled)
		heading := c.marked(title, search.Marks(title, terms), Bold)
		isTitleWhole := ansi.StringWidth(heading) <= c.columns
		c.Print(Clip(heading, c.columns), "\n")

		age := RelativeTime(time.Unix(r.UpdatedAt, 0), now)
		c.Print(c.Styled(Cyan, id), columnGap, c.Styled(Faint, age))
		if left := c.columns - len(id) - len(age) - 2*len(columnGap); left >= minFolderColumns && r.Cwd != "" {
			c.Print(columnGap, c.Styled(Faint, clipPath(SafeLine(WithTilde(r.Cwd)), left)))
		}
		c.Print("\n")

		for _, match := range r.Matches {
			repeatsTitle := match.Type == search.TitleMatch || match.Excerpt == title
			if repeatsTitle && isTitleWhole {
				continue
			}
			label := Pad(cmp.Or(matchLabels[match.Type], "error"), labelColumns) // of any other item, only the error is searched
			left := max(c.columns-labelColumns-2*len(columnGap), minTextColumns)
			c.Print(columnGap, c.Styled(Faint, label), columnGap, c.excerpt(match, left), "\n")
		}
	}
}

// excerpt shortens a match to the given columns, first at its start if the first mark
// would not show.
func (c *Console) excerpt(match search.Match, columns int) string {
	line := c.marked(match.Excerpt, match.Marks, Plain)
	if len(match.Marks) == 0 || ansi.StringWidth(line) <= columns {
		return Clip(line, columns)
	}
	first, start := match.Marks[0], 0
	for start < first.Start && ansi.StringWidth(match.Excerpt[start:first.End]) > columns*2/3 {
		_, size := utf8.DecodeRuneInString(match.Excerpt[start:])
		start += size
	}
	if start == 0 {
		return Clip(line, columns)
	}
	start += strings.IndexByte(match.Excerpt[start:first.Start], ' ') + 1 // to the next word, if there is one
	// Up to its first mark, the line is the same as the excerpt.
	return Clip(ellipsis+line[start:], columns)
}

// marked returns a line with its marks in colour, or else between brackets.
func (c *Console) marked(line string, marks []search.Range, style Style) string {
	var out strings.Builder
	done := 0
	for _, mark := range marks {
		out.WriteString(c.Styled(style, line[done:mark.Start]))
		if term := line[mark.Start:mark.End]; c.colour {
			out.WriteString(c.Styled(bold(Yellow), term))
		} else {
			out.WriteString("[" + term + "]")
		}
		done = mark.End
	}
	out.WriteString(c.Styled(style, line[done:]))
	return out.String()
}
