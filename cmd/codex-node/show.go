package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/render"
)

const (
	// defaultItems is about as much as a terminal's scrollback holds.
	defaultItems = 200
	// pageSize is how many items are held whole at a time.
	pageSize = 100
)

func newShowCommand(where *places) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "show THREAD",
		Short: "Print a thread's transcript",
		Long: `Print a thread's transcript as the sidebar shows it, oldest first.

THREAD is an id from codex-node threads, or enough of its start to be unique.
An item is one message, command, file change or the like.`,
		Example: `  codex-node show 01a2d658-98ac               the transcript
  codex-node show 01a2d658-98ac --limit 5     how it ended
  codex-node show 01a2d658-98ac --all | less  all of a long one`,
		Args:              oneThread,
		ValidArgsFunction: where.completeThread,
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	amount := addAmountFlags(cmd, "items", defaultItems)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		most, err := amount.most(cmd)
		if err != nil {
			return err
		}
		return where.withCatalog(func(threads *catalog.Catalog) error {
			id, err := threads.Resolve(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			items, more, err := newestItems(cmd.Context(), threads, id, most, asJSON)
			if err != nil {
				return err
			}
			out := newConsole(cmd.OutOrStdout())
			switch {
			case asJSON:
				err = printJSONArray(out, items)
			case len(items) == 0:
				cmd.PrintErrln("This thread has no turns yet.")
			default:
				out.printTranscript(items)
			}
			if err = cmp.Or(err, out.Flush()); err == nil && more {
				amount.noteMore(cmd)
			}
			return err
		})
	}
	return cmd
}

// newestItems returns the end of a transcript, oldest first, and whether more
// came before. All of it is held until the oldest is known, so unless whole is set
// an item keeps only its layout.
func newestItems(ctx context.Context, threads *catalog.Catalog, id string, most int, whole bool) (items []catalog.TranscriptItem, more bool, err error) {
	query := catalog.HistoryQuery{ThreadID: id}
	for more = true; more && len(items) < most; more = query.Cursor != "" {
		query.Limit = min(most-len(items), pageSize)
		page, err := threads.Transcript(ctx, query)
		if err != nil {
			return nil, false, err
		}
		for _, item := range page.Items {
			if !whole {
				item = catalog.TranscriptItem{Entry: render.Entry{Doc: item.Doc}}
			}
			items = append(items, item)
		}
		query.Cursor = page.NextCursor
	}
	slices.Reverse(items)
	return items, more, nil
}
