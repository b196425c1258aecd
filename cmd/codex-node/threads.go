package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/clipperhouse/displaywidth"
	"github.com/spf13/cobra"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/catalog"
	"codex-node/store/paths"
	"codex-node/store/text"
)

const (
	defaultThreads = 50
	// shortIDLength is the part of a UUIDv7 that holds its millisecond.
	shortIDLength = len("01a2d658-98ac")
	columnGap     = "  "
	// A window too narrow for both minimums shows no folder.
	minTitleColumns  = 20
	minFolderColumns = 10
)

func newThreadsCommand(where *places) *cobra.Command {
	var (
		search, cwd string
		asJSON      bool
	)
	cmd := &cobra.Command{
		Use:   "threads",
		Short: "List the Codex threads that the sidebar shows",
		Long: `List the Codex threads that the sidebar shows, newest first.

A thread is active while a turn runs in it, and idle while Codex has it open.
In a pipe each line holds id, status, time, folder and title, with tabs between.`,
		Example: `  codex-node threads                  the newest threads
  codex-node threads --cwd .          those of this folder
  codex-node threads --search login   those with "login" in the title
  codex-node threads --all | cut -f1  every id`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("threads takes no arguments; to search the titles, give --search %q", strings.Join(args, " "))
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().StringVarP(&search, "search", "s", "", "only threads with this `text` in the title, in any case")
	cmd.Flags().StringVar(&cwd, "cwd", "", "only threads that work in this `folder`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	_ = cmd.RegisterFlagCompletionFunc("search", cobra.NoFileCompletions)
	_ = cmd.MarkFlagDirname("cwd")
	amount := addAmountFlags(cmd, "threads", defaultThreads)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		most, err := amount.most(cmd)
		if err != nil {
			return err
		}
		folders, err := spellings(cwd)
		if err != nil {
			return err
		}
		return where.withCatalog(func(threads *catalog.Catalog) error {
			rows, more, err := newestRows(cmd.Context(), threads, search, folders, most)
			if err != nil {
				return err
			}
			out := newConsole(cmd.OutOrStdout())
			switch {
			case asJSON:
				err = printJSONArray(out, rows)
			case !out.isTerminal():
				out.printThreadLines(rows)
			case len(rows) > 0:
				out.printThreadTable(rows, time.Now())
			case search != "" || cwd != "":
				cmd.PrintErrln("No thread matches.")
			default:
				cmd.PrintErrln("No threads yet. If there should be, codex-node doctor says why not.")
			}
			if err = cmp.Or(err, out.Flush()); err == nil && more {
				amount.noteMore(cmd)
			}
			return err
		})
	}
	return cmd
}

// spellings returns the ways in which Codex may have recorded a folder that the
// user typed: in full, with its links followed, or as on another system. For no
// folder it returns the one that matches any.
func spellings(folder string) ([]string, error) {
	if strings.TrimSpace(folder) == "" {
		return []string{""}, nil
	}
	full, err := absolute(folder)
	if err != nil {
		return nil, err
	}
	all := []string{paths.CleanCwd(full)}
	if target, err := filepath.EvalSymlinks(full); err == nil {
		all = append(all, paths.CleanCwd(target))
	} else {
		all = append(all, paths.CleanCwd(strings.TrimSpace(folder)))
	}
	return slices.Compact(all), nil
}

// newestRows returns the first threads of any of the folders, and whether there are more.
func newestRows(ctx context.Context, threads *catalog.Catalog, search string, folders []string, most int) (rows []catalog.Row, more bool, err error) {
	for _, folder := range folders {
		page, err := threads.Threads(ctx, catalog.ThreadQuery{Search: search, Cwd: folder, Limit: most})
		if err != nil {
			return nil, false, err
		}
		rows, more = append(rows, page.Rows...), more || page.NextCursor != ""
	}
	slices.SortStableFunc(rows, func(a, b catalog.Row) int { return cmp.Compare(b.RecencyAt, a.RecencyAt) })
	return rows[:min(len(rows), most)], more || len(rows) > most, nil
}

func (c *console) printThreadLines(rows []catalog.Row) {
	oneField := strings.NewReplacer("\t", " ", "\n", " ") // but a path keeps its runs of spaces
	for _, row := range rows {
		when := time.Unix(row.RecencyAt, 0).UTC().Format(time.RFC3339)
		folder := oneField.Replace(text.WithoutBidi(text.Plain(row.Cwd)))
		c.print(safeLine(row.ThreadID), "\t", string(row.Status), "\t", when, "\t", folder, "\t", titleOf(row), "\n")
	}
}

var statusCells = map[activity.Status]run{
	activity.Active:    {bold + ";" + green, "active"},
	activity.Idle:      {yellow, "idle"},
	activity.NotLoaded: {faint, "-"},
}

func (c *console) printThreadTable(rows []catalog.Row, now time.Time) {
	const folder, title = 3, 4
	table := [][]run{{{bold, "ID"}, {bold, "STATUS"}, {bold, "UPDATED"}, {bold, "FOLDER"}, {bold, "TITLE"}}}
	for i, id := range shortIDs(rows) {
		row := rows[i]
		table = append(table, []run{
			{cyan, id}, statusCells[row.Status], {noInk, relativeTime(time.Unix(row.RecencyAt, 0), now)},
			{faint, safeLine(withTilde(row.Cwd))}, {noInk, titleOf(row)},
		})
	}
	widths := make([]int, title+1)
	for _, cells := range table {
		for i, cell := range cells {
			widths[i] = max(widths[i], displaywidth.String(cell.text))
		}
	}
	// The folder and the title share what is left, and the title comes first.
	left := c.columns - widths[0] - widths[1] - widths[2] - title*len(columnGap)
	if left < minTitleColumns+minFolderColumns {
		widths[folder], left = 0, left+len(columnGap)
	}
	widths[folder] = min(widths[folder], max(left-widths[title], left/3))
	widths[title] = max(left-widths[folder], minTextColumns)

	for _, cells := range table {
		cells[folder].text = clippedPath(cells[folder].text, widths[folder])
		for i, cell := range cells[:title] {
			if widths[i] > 0 {
				c.print(c.paint(cell.ink, padded(cell.text, widths[i])), columnGap)
			}
		}
		c.print(c.paint(cells[title].ink, clipped(cells[title].text, widths[title])), "\n")
	}
}

// shortIDs returns a start of each row's id that no other row shares.
func shortIDs(rows []catalog.Row) []string {
	uses := map[string]int{}
	for _, row := range rows {
		uses[text.Head(row.ThreadID, shortIDLength)]++
	}
	ids := make([]string, len(rows))
	for i, row := range rows {
		if ids[i] = text.Head(row.ThreadID, shortIDLength); uses[ids[i]] > 1 {
			ids[i] = row.ThreadID
		}
		ids[i] = safeLine(ids[i])
	}
	return ids
}
