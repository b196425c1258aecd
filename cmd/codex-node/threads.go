package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/render/console"
	"codex-node/packaging/instance"
	"codex-node/store/paths"
)

const defaultThreads = 50

func newThreadsCommand(named *instance.Named) *cobra.Command {
	var (
		query  catalog.ThreadQuery
		cwd    string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "threads",
		Short: "List the Codex threads that the sidebar shows",
		Long: `List the Codex threads that the sidebar shows, newest first.

A thread is active while a turn runs in it, and idle while Codex has it open.
One that waits for an approval or an answer is marked ⚠, and one whose last turn
failed ✗. UPDATED is the last activity.

In a pipe each line holds id, status, time, folder and title, with tabs between
and no marks. A thread that waits has a sixth field, which says for what.`,
		Example: `  codex-node threads                  the newest threads
  codex-node threads --waiting        those that need you
  codex-node threads --cwd .          those of this folder and its subfolders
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
	cmd.Flags().StringVarP(&query.Search, "search", "s", "", "only threads with this `text` in the title, in any case")
	cmd.Flags().StringVar(&cwd, "cwd", "", "only threads that work in this `folder` or below it")
	cmd.Flags().BoolVar(&query.Active, "active", false, "only threads in which a turn is running, waiting or not")
	cmd.Flags().BoolVar(&query.Waiting, "waiting", false, "only threads that wait for an approval or an answer")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	_ = cmd.RegisterFlagCompletionFunc("search", cobra.NoFileCompletions)
	_ = cmd.MarkFlagDirname("cwd")
	amount := addAmountFlags(cmd, "threads", defaultThreads)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		limit, err := amount.resolve(cmd)
		if err != nil {
			return err
		}
		home, err := openCatalog(named.WithVariables().Places())
		if err != nil {
			return err
		}
		defer home.Close()
		folders, err := folderSpellings(cwd)
		if err != nil {
			return err
		}
		query.Limit, query.Subfolders = limit, true
		rows, more, err := newestRows(cmd.Context(), home, query, folders)
		if err != nil {
			return printableError(err)
		}

		out := console.New(cmd.OutOrStdout())
		switch {
		case asJSON:
			err = console.PrintJSONArray(out, rows)
		case !out.IsTerminal():
			out.PrintThreadLines(rows)
		case len(rows) > 0:
			out.PrintThreadTable(rows, time.Now())
		case query.Search != "" || cwd != "":
			cmd.PrintErrln("No thread matches.")
		case query.Waiting:
			cmd.PrintErrln("No thread is waiting.")
		case query.Active:
			cmd.PrintErrln("No thread is active.")
		default:
			cmd.PrintErrln("No threads yet. If there should be, codex-node doctor says why not.")
		}
		if err := cmp.Or(err, out.Flush()); err != nil {
			return err
		}
		if more {
			amount.noteMore(cmd)
		}
		return nil
	}
	return cmd
}

// folderSpellings returns the ways in which Codex may have recorded a folder that the
// user typed: in full, with its links followed, or as on another system. For no
// folder it returns one empty string, which matches every thread.
func folderSpellings(folder string) ([]string, error) {
	if strings.TrimSpace(folder) == "" {
		return []string{""}, nil
	}
	full, err := paths.Absolute(folder)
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
func newestRows(ctx context.Context, home *catalog.Catalog, query catalog.ThreadQuery, folders []string) (rows []catalog.Row, more bool, err error) {
	found := map[string]bool{} // one spelling of a folder may lie within another
	for _, folder := range folders {
		query.Cwd = folder
		page, err := home.Threads(ctx, query)
		if err != nil {
			return nil, false, err
		}
		for _, row := range page.Rows {
			if !found[row.ThreadID] {
				found[row.ThreadID] = true
				rows = append(rows, row)
			}
		}
		more = more || page.NextCursor != ""
	}
	slices.SortStableFunc(rows, func(a, b catalog.Row) int { return cmp.Compare(b.RecencyAt, a.RecencyAt) })
	if len(rows) > query.Limit {
		return rows[:query.Limit], true, nil
	}
	return rows, more, nil
}
