package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/render"
	"codex-node/nodecmd/render/console"
	"codex-node/packaging/instance"
)

const (
	// defaultItems is about as much as a terminal's scrollback holds.
	defaultItems = 200
	// headingColumns bounds a document's heading, since a title may be a whole message.
	headingColumns = 80
)

// showConflicts has the pairs of flags that make no sense together, and why.
var showConflicts = []struct{ one, other, reason string }{
	{"json", "markdown", "each is a format"},
	{"messages", "changes", "each leaves out what the other prints"},
	{"follow", "markdown", "a document has an end"},
	{"follow", "changes", "the files are summed up once; --follow alone prints each diff as it comes"},
	{"changes", "limit", "the files are summed up over the whole thread"},
}

// showCommand is one run of show.
type showCommand struct {
	follow, messages, changes, markdown, asJSON bool

	cmd    *cobra.Command
	amount *amount
	limit  int
	home   *catalog.Catalog
	thread catalog.Description
	out    *console.Console
	// printedWait is what the thread waited for when --follow last looked.
	printedWait string
}

func newShowCommand(named *instance.Named) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show [THREAD]",
		Short: "Print a thread's transcript",
		Long: `Print a thread's transcript, oldest first.

` + threadHelp + `

An item is one message, command, file change or the like. --changes and
--markdown cover the whole thread, though --limit can shorten the latter.`,
		Example: `  codex-node show                      the newest thread
  codex-node show --follow             the same, and then whatever happens in it
  codex-node show login form -n 5      how the one with these words ended
  codex-node show 01a2d658 --changes   the files that it changed
  codex-node show --messages --markdown > thread.md`,
		Args:              threadArguments,
		ValidArgsFunction: completeThread(named),
	}
	s := &showCommand{cmd: cmd}
	cmd.Flags().BoolVarP(&s.follow, "follow", "f", false, "go on printing what happens, until Ctrl-C")
	cmd.Flags().BoolVar(&s.messages, "messages", false, "print only what you and Codex said")
	cmd.Flags().BoolVar(&s.changes, "changes", false, "print each file that was changed, with its counts and diffs")
	cmd.Flags().BoolVar(&s.markdown, "markdown", false, "print Markdown that is fit to paste into a pull request")
	cmd.Flags().BoolVar(&s.asJSON, "json", false, "print a JSON array; with --follow, an object on each line")
	s.amount = addAmountFlags(cmd, "items", defaultItems)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := s.checkFlags(); err != nil {
			return err
		}
		home, err := openCatalog(named.WithVariables().Places())
		if err != nil {
			return err
		}
		defer home.Close()
		s.home, s.out = home, console.New(cmd.OutOrStdout())
		err = s.run(cmd.Context(), strings.Join(args, " "))
		interrupted := s.follow && errors.Is(err, context.Canceled)
		if err != nil && !interrupted {
			return printableError(err)
		}
		return nil
	}
	return cmd
}

// checkFlags refuses flags that conflict, and sets s.limit.
func (s *showCommand) checkFlags() (err error) {
	flags := s.cmd.Flags()
	given := func(name string) bool { return flags.Changed(name) && flags.Lookup(name).Value.String() != "false" }
	for _, conflict := range showConflicts {
		if given(conflict.one) && given(conflict.other) {
			return fmt.Errorf("give --%s or --%s, not both: %s", conflict.one, conflict.other, conflict.reason)
		}
	}
	s.limit, err = s.amount.resolve(s.cmd)
	if s.markdown && !given("limit") {
		s.limit = noLimit
	}
	return err
}

func (s *showCommand) run(ctx context.Context, name string) error {
	id, err := s.home.Resolve(ctx, name)
	if err != nil {
		return err
	}
	s.thread, err = s.home.Describe(ctx, id)
	if err != nil {
		return err
	}
	if s.out.IsTerminal() && !s.asJSON && !s.markdown {
		s.out.PrintHeading(s.thread, time.Now())
		if err := s.out.Flush(); err != nil {
			return err
		}
	}
	feed := s.home.NewFeed(id, catalog.FeedOptions{ForScripts: s.asJSON, Messages: s.messages, Live: s.follow})
	switch {
	case s.changes:
		return s.printChanges(ctx)
	case s.follow:
		return s.printLive(ctx, feed)
	default:
		return s.printOnce(ctx, feed)
	}
}

func (s *showCommand) printOnce(ctx context.Context, feed *catalog.Feed) error {
	batch, err := feed.Next(ctx, s.limit)
	if err != nil {
		return err
	}
	items := batch.Items
	if !s.messages && !s.markdown {
		items = s.withProgress(ctx, items)
	}
	switch {
	case s.asJSON:
		err = console.PrintJSONArray(s.out, items[max(len(items)-s.limit, 0):])
	case len(items) > 0:
		err = s.printDocs(docsOf(items))
	case s.messages:
		s.cmd.PrintErrln("This thread has no messages yet.")
	default:
		s.cmd.PrintErrln("This thread has no turns yet.")
	}
	if batch.Skipped {
		s.amount.noteMore(s.cmd)
	}
	return err
}

// withProgress adds the item that says what a running turn is doing. Except in JSON, it
// drops the unfinished actions at the end that this item repeats.
func (s *showCommand) withProgress(ctx context.Context, items []catalog.TranscriptItem) []catalog.TranscriptItem {
	for _, progress := range s.home.ProgressItems(ctx, s.thread.ThreadID) {
		for !s.asJSON && len(items) > 0 && items[len(items)-1].Repeats(progress.Entry) {
			items = items[:len(items)-1]
		}
		items = append(items, progress)
	}
	return items
}

func (s *showCommand) printChanges(ctx context.Context) error {
	files, err := s.home.Changes(ctx, s.thread.Row)
	switch {
	case err != nil:
		return err
	case s.asJSON:
		return console.PrintJSONArray(s.out, files)
	case len(files) == 0:
		s.cmd.PrintErrln("No patch of this thread changed a file. Codex does not record what commands change.")
		return nil
	}
	return s.printDocs(render.FileDocs(files))
}

func (s *showCommand) printDocs(docs []render.Doc) error {
	if s.markdown {
		// The folder is left out, since it means nothing to others and may name the user.
		facts := []string{s.thread.GitBranch, s.thread.Model, console.LastActivity(s.thread.Row).Format(render.TimeLayout)}
		facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
		s.out.Print(render.Document(console.Clip(console.Title(s.thread.Row), headingColumns), facts, docs))
	} else {
		s.out.PrintTranscript(docs)
	}
	return s.out.Flush()
}

func docsOf(items []catalog.TranscriptItem) []render.Doc {
	docs := make([]render.Doc, len(items))
	for i, item := range items {
		docs[i] = item.Doc
	}
	return docs
}
