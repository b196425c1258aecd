package main

import (
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// noLimit is more than any home has threads, or any thread items.
const noLimit = math.MaxInt32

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

// resolve returns the most that the flags allow.
func (a *amount) resolve(cmd *cobra.Command) (int, error) {
	switch {
	case a.all && cmd.Flags().Changed("limit"):
		return 0, errors.New("give --limit or --all, not both")
	case a.all:
		return noLimit, nil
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
