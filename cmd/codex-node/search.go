package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/render/console"
	"codex-node/packaging/instance"
	"codex-node/store/search"
)

const (
	defaultResults = 20
	// A search ends so soon that collecting garbage would only slow it down, and indexing
	// keeps little in memory. So the collector runs only when the heap has grown by
	// searchHeapGrowth percent, or has reached searchMemory bytes.
	searchHeapGrowth = 800
	searchMemory     = 64 << 20
	// progressInterval is how long a search runs before it shows its progress, and between updates of it.
	progressInterval = 200 * time.Millisecond
)

func newSearchCommand(named *instance.Named) *cobra.Command {
	var (
		cwd    string
		limit  int
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "search WORD...",
		Short: "Find threads by anything that was said, run or changed in them",
		Long: `Find threads by their titles, branches, messages, goals and questions, command
lines, changed paths, errors, and the output of commands that failed.

Every word must occur somewhere in a thread, in any letter case, and may be part
of a longer one. An argument with spaces is a phrase. Nothing else is special.
A match in the title comes first, then one with the words together, then the newest.

The first search builds an index in your cache folder, which takes some seconds.
In a pipe each line holds id, time, folder, title and excerpts, with tabs between.
The exit status is 1 if no thread matches.`,
		Example: `  codex-node search billing rounding       both words, anywhere in a thread
  codex-node search "connection refused"   this phrase
  codex-node search --cwd . invoice.go     only in this folder and below
  codex-node search -- --no-verify         a word that starts with a dash`,
		Args: func(_ *cobra.Command, args []string) error {
			if strings.TrimSpace(strings.Join(args, "")) == "" {
				return errors.New("search takes the words to look for; codex-node threads lists all threads")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().StringVar(&cwd, "cwd", "", "only threads that work in this `folder` or below it")
	cmd.Flags().IntVarP(&limit, "limit", "n", defaultResults, "print only the best `N` threads")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	_ = cmd.RegisterFlagCompletionFunc("limit", cobra.NoFileCompletions)
	_ = cmd.MarkFlagDirname("cwd")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w (put -- before words that start with a dash; see codex-node search --help)", err)
	})

	cmd.RunE = func(cmd *cobra.Command, terms []string) error {
		if limit < 1 {
			return errors.New("--limit must be at least 1")
		}
		page, err := searchThreads(cmd, named, search.Query{Terms: terms, Limit: limit}, cwd)
		if err != nil {
			return err
		}
		out := console.New(cmd.OutOrStdout())
		switch {
		case asJSON && len(page.Results) == 0:
			out.Print("[]\n")
		case asJSON:
			err = console.PrintJSONArray(out, page.Results)
		case !out.IsTerminal():
			out.PrintResultLines(page.Results)
		case len(page.Results) > 0:
			out.PrintResults(page.Results, terms, time.Now())
		default:
			cmd.PrintErrln("No thread matches.")
		}
		if err := cmp.Or(err, out.Flush()); err != nil {
			return err
		}
		if page.Unreadable > 0 {
			cmd.PrintErrf("This answer may be incomplete: the rollouts of %d of the threads cannot be read.\n", page.Unreadable)
		}
		if page.More && !cmd.Flags().Changed("limit") && console.New(cmd.ErrOrStderr()).IsTerminal() {
			cmd.PrintErrf("\nThese are the best %d threads; --limit N prints more.\n", limit)
		}
		if len(page.Results) == 0 {
			return exitStatus(1)
		}
		return nil
	}
	return cmd
}

func searchThreads(cmd *cobra.Command, named *instance.Named, query search.Query, cwd string) (catalog.SearchPage, error) {
	defaultGCPercent(searchHeapGrowth)
	defaultMemoryLimit(searchMemory)
	places := named.WithVariables().Places()
	home, err := openCatalog(places)
	if err != nil {
		return catalog.SearchPage{}, err
	}
	defer home.Close()
	if strings.TrimSpace(cwd) != "" {
		query.Folders, err = folderSpellings(cwd)
		if err != nil {
			return catalog.SearchPage{}, err
		}
	}
	home.SetSearchCache(places.CacheDir(), false)
	if console.New(cmd.ErrOrStderr()).IsTerminal() {
		line := progressLine{out: cmd.ErrOrStderr(), shownAt: time.Now()}
		defer line.erase()
		query.Progress = line.show
	}
	page, err := home.Search(cmd.Context(), query)
	if cmd.Context().Err() != nil {
		return page, errors.New("interrupted; the next search goes on with what has been indexed")
	}
	if err != nil {
		return page, printableError(err)
	}
	return page, nil
}

// progressLine is a line of a terminal that is written over.
type progressLine struct {
	out     io.Writer
	shownAt time.Time
	length  int
}

func (p *progressLine) show(done, total int) {
	if time.Since(p.shownAt) < progressInterval {
		return
	}
	line := console.Pad(fmt.Sprintf("Reading threads: %d of %d", done, total), p.length)
	fmt.Fprint(p.out, "\r", line)
	p.shownAt, p.length = time.Now(), len(line)
}

func (p *progressLine) erase() {
	if p.length > 0 {
		fmt.Fprint(p.out, "\r", strings.Repeat(" ", p.length), "\r")
	}
}
