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
	return cmp.Or(SafeLine(row.Title()), "(untitled)")
}

// PrintThreadLines prints id, status, time, folder and title with tabs between, for a pipe.
func (c *Console) PrintThreadLines(rows []catalog.Row) {
	// SafeLine would also join the runs of spaces that a path may have.
	oneField := strings.NewReplacer("\t", " ", "\n", " ")
	for _, row := range rows {
		when := time.Unix(row.RecencyAt, 0).UTC().Format(time.RFC3339)
		folder := oneField.Replace(text.WithoutBidi(text.Plain(row.Cwd)))
		c.Print(SafeLine(row.ThreadID), "\t", string(row.Status), "\t", when, "\t", folder, "\t", Title(row), "\n")
	}
}

// PrintThreadTable prints a table that fits the terminal.
func (c *Console) PrintThreadTable(rows []catalog.Row, now time.Time) {
	table := []tableRow{{{Bold, "ID"}, {Bold, "STATUS"}, {Bold, "UPDATED"}, {Bold, "FOLDER"}, {Bold, "TITLE"}}}
	ids := shortIDs(rows)
	for i, row := range rows {
		table = append(table, tableRow{
			idColumn:      {Cyan, ids[i]},
			statusColumn:  statusCells[row.Status],
			updatedColumn: {Plain, RelativeTime(time.Unix(row.RecencyAt, 0), now)},
			folderColumn:  {Faint, SafeLine(withTilde(row.Cwd))},
			titleColumn:   {Plain, Title(row)},
		})
	}
	widths := c.columnWidths(table)
	for _, cells := range table {
		cells[folderColumn].text = clipPath(cells[folderColumn].text, widths[folderColumn])
		for i, cell := range cells[:titleColumn] {
			if widths[i] > 0 {
				c.Print(c.Styled(cell.style, Pad(cell.text, widths[i])), columnGap)
			}
		}
		title := cells[titleColumn]
		c.Print(c.Styled(title.style, Clip(title.text, widths[titleColumn])), "\n")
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
