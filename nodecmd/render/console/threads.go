package console

import (
	"cmp"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/catalog"
	"codex-node/store/text"
)

const (
	// shortIDLength is the part of a UUIDv7 that holds its millisecond.
	shortIDLength = len("01a2d658-98ac")
	columnGap     = "  "
	untitled      = "(untitled)"
	// A window too narrow for both minimums shows no folder.
	minTitleColumns  = 20
	minFolderColumns = 10
)

// The columns of the table of threads.
const (
	idColumn = iota
	statusColumn
	updatedColumn
	folderColumn
	titleColumn
	columnCount
)

type tableRow [columnCount]styledText

var statusCells = map[activity.Status]styledText{
	activity.Active:    {bold(Green), "active"},
	activity.Idle:      {Yellow, "idle"},
	activity.NotLoaded: {Faint, "-"},
}

// Title returns a thread's title, fit to print.
func Title(row catalog.Row) string {
	return cmp.Or(SafeLine(row.Title()), untitled)
}

// LastActivity returns when a thread last changed. The list's order is by the start of
// the newest turn, which may be hours earlier.
func LastActivity(row catalog.Row) time.Time {
	return time.Unix(max(row.UpdatedAt, row.RecencyAt), 0)
}

func statusCell(row catalog.Row) styledText {
	switch {
	case row.WaitingOn != "":
		return styledText{bold(Yellow), "waiting"}
	case row.Failed:
		return styledText{Red, "failed"}
	}
	return statusCells[row.Status]
}

func statusWords(row catalog.Row) string {
	switch {
	case row.WaitingOn == activity.Question:
		return "waiting for an answer"
	case row.WaitingOn != "":
		return "waiting for approval"
	case row.Status == activity.NotLoaded && !row.Failed:
		return "not open"
	}
	return statusCell(row).text
}

// waitOf says what a waiting thread waits for.
func waitOf(row catalog.Row) string {
	return strings.TrimSuffix(string(row.WaitingOn)+": "+SafeLine(row.WaitingFor), ": ")
}

// PrintThreadLines prints id, status, time, folder and title with tabs between, for a
// pipe. A thread that waits has a sixth field, which says for what.
func (c *Console) PrintThreadLines(rows []catalog.Row) {
	for _, row := range rows {
		when := LastActivity(row).UTC().Format(time.RFC3339)
		c.Print(SafeLine(row.ThreadID), "\t", string(row.Status), "\t", when, "\t", pathField(row.Cwd), "\t", Title(row))
		if row.WaitingOn != "" {
			c.Print("\t", waitOf(row))
		}
		c.Print("\n")
	}
}

// PrintThreadTable prints a table that fits the terminal. Under a thread that waits, a
// line says for what.
func (c *Console) PrintThreadTable(rows []catalog.Row, now time.Time) {
	table := []tableRow{{{Bold, "ID"}, {Bold, "STATUS"}, {Bold, "UPDATED"}, {Bold, "FOLDER"}, {Bold, "TITLE"}}}
	ids := shortIDs(rows)
	for i, row := range rows {
		table = append(table, tableRow{
			idColumn:      {Cyan, ids[i]},
			statusColumn:  statusCell(row),
			updatedColumn: {Plain, RelativeTime(LastActivity(row), now)},
			folderColumn:  {Faint, SafeLine(WithTilde(row.Cwd))},
			titleColumn:   {Plain, row.Mark() + Title(row)},
		})
	}
	widths := c.columnWidths(table)
	for n, cells := range table {
		cells[folderColumn].text = clipPath(cells[folderColumn].text, widths[folderColumn])
		for i, cell := range cells[:titleColumn] {
			if widths[i] > 0 {
				c.Print(c.Styled(cell.style, Pad(cell.text, widths[i])), columnGap)
			}
		}
		title := cells[titleColumn]
		c.Print(c.Styled(title.style, Clip(title.text, widths[titleColumn])), "\n")
		if n > 0 && rows[n-1].WaitingOn != "" {
			c.Print(c.Styled(Yellow, Clip("  └ "+waitOf(rows[n-1]), c.columns)), "\n")
		}
	}
}

// columnWidths gives the first columns all that they need. The folder and the title
// share what is left, and the title comes first.
func (c *Console) columnWidths(table []tableRow) (widths [columnCount]int) {
	for _, cells := range table {
		for i, cell := range cells {
			widths[i] = max(widths[i], ansi.StringWidth(cell.text))
		}
	}
	gaps := (columnCount - 1) * len(columnGap)
	left := c.columns - gaps - widths[idColumn] - widths[statusColumn] - widths[updatedColumn]
	if left < minTitleColumns+minFolderColumns {
		widths[folderColumn] = 0
		left += len(columnGap)
	}
	forFolder := max(left-widths[titleColumn], left/3)
	widths[folderColumn] = min(widths[folderColumn], forFolder)
	widths[titleColumn] = max(left-widths[folderColumn], minTextColumns)
	return widths
}

// shortIDs returns a start of each row's id that no other row shares.
func shortIDs(rows []catalog.Row) []string {
	uses := map[string]int{}
	for _, row := range rows {
		uses[text.Head(row.ThreadID, shortIDLength)]++
	}
	ids := make([]string, len(rows))
	for i, row := range rows {
		id := text.Head(row.ThreadID, shortIDLength)
		if uses[id] > 1 {
			id = row.ThreadID
		}
		ids[i] = SafeLine(id)
	}
	return ids
}
