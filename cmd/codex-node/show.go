package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/render"
	"codex-node/nodecmd/render/console"
	"codex-node/packaging/instance"
)

const (
	// defaultItems is about as much as a terminal's scrollback holds.
	defaultItems = 200
	// pageSize is how many items are held whole at a time.
	pageSize = 100
)

func newShowCommand(named *instance.Named) *cobra.Command {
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
		ValidArgsFunction: completeThread(named),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	amount := addAmountFlags(cmd, "items", defaultItems)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		limit, err := amount.resolve(cmd)
		if err != nil {
			return err
		}
		places := named.WithVariables().Places()
		if err := rerunAsServiceUser(places); err != nil {
			return err
		}
		home, err := openCatalog(places)
		if err != nil {
			return err
		}
		defer home.Close()
		id, err := home.Resolve(cmd.Context(), args[0])
		if err != nil {
			return printableError(err)
		}
		items, more, err := newestItems(cmd.Context(), home, id, limit, asJSON)
		if err != nil {
			return printableError(err)
		}
		if err := printItems(cmd, items, asJSON); err != nil {
			return err
		}
		if more {
			amount.noteMore(cmd)
		}
		return nil
	}
	return cmd
}

// newestItems returns the end of a transcript, oldest first, and whether more
// came before. All of it is held until the oldest is known, so unless whole is set
// an item keeps only its layout.
func newestItems(ctx context.Context, home *catalog.Catalog, id string, limit int, whole bool) (items []catalog.TranscriptItem, more bool, err error) {
	query := catalog.HistoryQuery{ThreadID: id}
	more = true
	for more && len(items) < limit {
		query.Limit = min(limit-len(items), pageSize)
		page, err := home.Transcript(ctx, query)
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
		more = page.NextCursor != ""
	}
	slices.Reverse(items)
	return items, more, nil
}

func printItems(cmd *cobra.Command, items []catalog.TranscriptItem, asJSON bool) error {
	out := console.New(cmd.OutOrStdout())
	if asJSON {
		return console.PrintJSONArray(out, items)
	}
	if len(items) == 0 {
		cmd.PrintErrln("This thread has no turns yet.")
	}
	docs := make([]render.Doc, len(items))
	for i, item := range items {
		docs[i] = item.Doc
	}
	out.PrintTranscript(docs)
	return out.Flush()
}
