package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"codex-node/nodecmd/catalog"
	"codex-node/store"
)

const (
	// maxCompletions is as many as a shell lists without asking first.
	maxCompletions = 50
	// completionColumns leaves room for the id on an 80-column line.
	completionColumns = 36
)

// withCatalog reads the Codex home that the service serves, whether or not the
// service is running.
func (p *places) withCatalog(read func(*catalog.Catalog) error) error {
	if err := p.followService(); err != nil {
		return err
	}
	if err := p.checkOwner(); err != nil {
		return err
	}
	dir, err := p.codexHome()
	if err != nil {
		return err
	}
	if info, err := os.Stat(dir); errors.Is(err, os.ErrNotExist) || err == nil && !info.IsDir() {
		return fmt.Errorf("no Codex home at %s; run Codex once, or name its folder with --codex-home", dir)
	}
	home := catalog.Open(store.Options{Dir: dir, SQLiteHome: os.Getenv("CODEX_SQLITE_HOME")})
	defer home.Close()
	if err := read(home); err != nil {
		return errors.New(safeLine(err.Error())) // it may quote the home
	}
	return nil
}

// oneThread checks the arguments of a verb that takes THREAD.
func oneThread(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s takes one THREAD: an id from codex-node threads, or the start of one", cmd.Name())
	}
	return nil
}

// completeThread offers the newest threads whose ids start with what was typed.
func (p *places) completeThread(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	if len(args) > 0 {
		return nil, directive
	}
	var offers []cobra.Completion
	err := p.withCatalog(func(threads *catalog.Catalog) error {
		rows, err := threads.WithPrefix(cmd.Context(), typed, maxCompletions)
		for _, row := range rows {
			// A shell pastes the id into the command line as it is.
			if strings.Trim(row.ThreadID, "0123456789abcdef-") == "" {
				offers = append(offers, cobra.CompletionWithDesc(row.ThreadID, clipped(titleOf(row), completionColumns)))
			}
		}
		return err
	})
	if err != nil {
		cobra.CompDebugln(err.Error(), false)
	}
	return offers, directive
}

func titleOf(row catalog.Row) string {
	return cmp.Or(safeLine(row.Title()), "(untitled)")
}

// amount holds the flags that say how much a verb prints.
type amount struct {
	noun  string
	limit int
	all   bool
}

func addAmountFlags(cmd *cobra.Command, noun string, limit int) *amount {
	a := &amount{noun: noun}
	cmd.Flags().IntVarP(&a.limit, "limit", "n", limit, "print only the newest `N` "+noun)
	cmd.Flags().BoolVarP(&a.all, "all", "a", false, "print all "+noun)
	_ = cmd.RegisterFlagCompletionFunc("limit", cobra.NoFileCompletions)
	return a
}

func (a *amount) most(cmd *cobra.Command) (int, error) {
	switch {
	case a.all && cmd.Flags().Changed("limit"):
		return 0, errors.New("give --limit or --all, not both")
	case a.all:
		return math.MaxInt32, nil
	case a.limit < 1:
		return 0, fmt.Errorf("--limit must be at least 1; --all prints all %s", a.noun)
	}
	return a.limit, nil
}

// noteMore tells a person who is watching, and did not set the limit, that there is more.
func (a *amount) noteMore(cmd *cobra.Command) {
	if !cmd.Flags().Changed("limit") && term.IsTerminal(int(os.Stderr.Fd())) {
		cmd.PrintErrf("These are the newest %d %s; --limit N or --all prints more.\n", a.limit, a.noun)
	}
}
