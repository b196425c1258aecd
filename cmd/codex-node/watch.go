package main

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/render/console"
	"codex-node/packaging/instance"
)

func newWatchCommand(named *instance.Named) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Print each turn's start, wait and end as it happens",
		Long: `Print a line whenever a turn starts, waits for you, resumes, finishes, fails or
is interrupted, until Ctrl-C. It begins with the waits that stand now. It needs
no running node.`,
		Example: "  codex-node watch\n  codex-node watch --json | jq -r 'select(.event == \"waiting\") | .text'",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			home, err := openCatalog(named.WithVariables().Places())
			if err != nil {
				return err
			}
			defer home.Close()
			// A home that cannot be listed would look like one in which nothing happens.
			if _, err := home.Threads(cmd.Context(), catalog.ThreadQuery{Limit: 1}); err != nil {
				return printableError(err)
			}
			return printEvents(cmd.Context(), console.New(cmd.OutOrStdout()), home.Activity, asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each event as a line of JSON")
	return cmd
}

// printEvents ends with ctx, or when nobody reads any more.
func printEvents(ctx context.Context, out *console.Console, tracker *activity.Tracker, asJSON bool) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tracker.Watch(ctx, func(event activity.Event) {
		if err == nil {
			err = printEvent(out, event, asJSON)
		}
		if err != nil {
			cancel()
		}
	})
	return err
}

func printEvent(out *console.Console, event activity.Event, asJSON bool) error {
	if asJSON {
		return errors.Join(out.PrintJSONLine(jsontext.Value(event.Line())), out.Flush())
	}
	out.PrintEvent(event)
	return out.Flush()
}
