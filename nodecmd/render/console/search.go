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
		c.Print(c.marked(title, search.Marks(title, terms), Bold, c.columns), "\n")

		age := RelativeTime(time.Unix(r.UpdatedAt, 0), now)
		c.Print(c.Styled(Cyan, id), columnGap, c.Styled(Faint, age))
		if left := c.columns - len(id) - len(age) - 2*len(columnGap); left >= minFolderColumns {
			c.Print(columnGap, c.Styled(Faint, clipPath(SafeLine(WithTilde(r.Cwd)), left)))
		}
		c.Print("\n")

		for _, match := range r.Matches {
			if match.Type == search.TitleMatch || match.Excerpt == title {
				continue
			}
			label := Pad(cmp.Or(matchLabels[match.Type], "error"), labelColumns) // of any other item, only the error is searched
			left := max(c.columns-labelColumns-2*len(columnGap), minTextColumns)
			c.Print(columnGap, c.Styled(Faint, label), columnGap, c.marked(match.Excerpt, match.Marks, Plain, left), "\n")
		}
	}
}

// marked returns a line with its marks in colour, or else between brackets. It shortens
// the line to the given columns, first at its start if the first mark would not show.
func (c *Console) marked(line string, marks []search.Range, style Style, columns int) string {
	var out strings.Builder
	done := 0
	if len(marks) > 0 && ansi.StringWidth(line) > columns {
		first := marks[0]
		for done < first.Start && ansi.StringWidth(line[done:first.End]) > columns*2/3 {
			_, size := utf8.DecodeRuneInString(line[done:])
			done += size
		}
		if done > 0 {
			if space := strings.IndexByte(line[done:first.Start], ' '); space >= 0 {
				done += space + 1
			}
			out.WriteString(c.Styled(style, ellipsis))
		}
	}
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
	return Clip(out.String(), columns)
}
