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
		limit, err := amount.resolve(cmd)
		if err != nil {
			return err
		}
		places := named.WithVariables().Places()
		if err := rerunAsServiceUser(places); err != nil {
			return err
		}
		folders, err := spellings(cwd)
		if err != nil {
			return err
		}
		home, err := openCatalog(places)
		if err != nil {
			return err
		}
		defer home.Close()
		rows, more, err := newestRows(cmd.Context(), home, search, folders, limit)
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
		case search != "" || cwd != "":
			cmd.PrintErrln("No thread matches.")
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

// spellings returns the ways in which Codex may have recorded a folder that the
// user typed: in full, with its links followed, or as on another system. For no
// folder it returns the one that matches any.
func spellings(folder string) ([]string, error) {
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
func newestRows(ctx context.Context, home *catalog.Catalog, search string, folders []string, limit int) (rows []catalog.Row, more bool, err error) {
	for _, folder := range folders {
		page, err := home.Threads(ctx, catalog.ThreadQuery{Search: search, Cwd: folder, Limit: limit})
		if err != nil {
			return nil, false, err
		}
		rows = append(rows, page.Rows...)
		more = more || page.NextCursor != ""
	}
	slices.SortStableFunc(rows, func(a, b catalog.Row) int { return cmp.Compare(b.RecencyAt, a.RecencyAt) })
	if len(rows) > limit {
		return rows[:limit], true, nil
	}
	return rows, more, nil
}
