package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"codex-node/agent/control"
	"codex-node/agent/state"
	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/render/console"
	"codex-node/packaging/instance"
	"codex-node/store"
	"codex-node/store/text"
)

const (
	// maxCompletions is as many as a shell lists without asking first.
	maxCompletions = 50
	// completionColumns leaves room for the id on an 80-column line.
	completionColumns = 36
)

const threadHelp = `THREAD is an id from codex-node threads, a unique start of one, or words that
only one title has. Without it, the newest thread is meant.`

// openCatalog opens the Codex home, whether or not a node is serving it. For root
// it may not return: see rerunAsServiceUser.
func openCatalog(places instance.Places) (*catalog.Catalog, error) {
	if err := rerunAsServiceUser(places); err != nil {
		return nil, err
	}
	dir, err := places.OwnCodexHome()
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(dir)
	isFile := err == nil && !info.IsDir()
	if isFile || errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("no Codex home at %s; run Codex once, or name its folder with --codex-home", dir)
	}
	sqliteHome, err := places.SQLiteHome()
	if err != nil {
		return nil, err
	}
	home := catalog.Open(store.Options{Dir: dir, SQLiteHome: sqliteHome})
	useWaitSources(home, places)
	return home, nil
}

// printableError is for the catalog's errors, which may quote what the home holds.
func printableError(err error) error {
	return errors.New(text.WithoutBidi(text.Plain(err.Error())))
}

// threadArguments checks the arguments of a verb that takes THREAD. An empty one is more
// likely a script's unset variable than a wish for the newest thread.
func threadArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 && strings.TrimSpace(strings.Join(args, "")) == "" {
		return errors.New("name a thread by its id or by words of its title, or give no argument for the newest")
	}
	return nil
}

// completeThread offers the newest threads whose ids start with what was typed.
func completeThread(named *instance.Named) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
		if len(args) > 0 {
			return nil, directive
		}
		offers, err := threadCompletions(cmd.Context(), named.WithVariables().Places(), typed)
		if err != nil {
			cobra.CompDebugln(printableError(err).Error(), false)
		}
		return offers, directive
	}
}

func threadCompletions(ctx context.Context, places instance.Places, typed string) ([]cobra.Completion, error) {
	home, err := openCatalog(places)
	if err != nil {
		return nil, err
	}
	defer home.Close()
	rows, err := home.WithPrefix(ctx, typed, maxCompletions)
	var offers []cobra.Completion
	for _, row := range rows {
		// A shell pastes the id into the command line as it is.
		if strings.Trim(row.ThreadID, "0123456789abcdef-") == "" {
			title := console.Clip(console.Title(row), completionColumns)
			offers = append(offers, cobra.CompletionWithDesc(row.ThreadID, title))
		}
	}
	return offers, err
}

// useWaitSources lets a verb find out which threads wait for an approval, which Codex's files
// do not record. It can ask a running node, and also Codex's daemon unless the saved
// settings forbid that or cannot be read.
func useWaitSources(home *catalog.Catalog, places instance.Places) {
	dir, err := places.StateDir()
	if err != nil {
		return
	}
	home.Activity.UseService(func(ctx context.Context, report func(map[string]activity.Reason)) {
		control.FollowWaits(ctx, dir, report)
	})
	if saved, err := state.Read(dir); err == nil && !saved.Settings.NoDaemon {
		home.UseDaemon(currentVersion())
	}
}
