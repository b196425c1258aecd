package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"codex-node/agent"
	"codex-node/agent/control"
)

// statusLabelColumns fits the longest label.
const statusLabelColumns = 12

func newStatusCommand(where *places) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Ask the running node whether it is usable",
		Long: `Show the running node's link, the approval that it still needs, its commands,
its terminals and its last error. The exit status is 1 if no node is running.`,
		Example: "  codex-node status\n  codex-node status --json | jq -r .state",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := where.followService(); err != nil {
				return err
			}
			dir, err := where.stateDir()
			if err != nil {
				return err
			}
			out := newConsole(cmd.OutOrStdout())
			status, err := control.Status(cmd.Context(), dir)
			switch {
			case errors.Is(err, control.ErrNotRunning):
				return reportNotRunning(out, where, asJSON)
			case err != nil:
				return err
			case asJSON:
				return out.printJSON(status)
			}
			out.printStatus(status, time.Now())
			return out.Flush()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func reportNotRunning(out *console, where *places, asJSON bool) error {
	fix := "install it with codex-node install, or try it with codex-node run"
	if installed := where.installedService(); installed != nil {
		fix = startFix(installed)
	}
	if !asJSON {
		return errors.New("the node is not running; " + fix)
	}
	return cmp.Or[error](out.printJSON(struct {
		State string `json:"state"`
		Fix   string `json:"fix"`
	}{"not-running", fix}), exitStatus(1))
}

func (c *console) printJSON(value any) error {
	encoded, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	c.printEscaped(append(encoded, '\n'))
	return c.Flush()
}

// describeLink says in a few words why the node is usable or not.
func describeLink(status agent.Status) string {
	switch status.State {
	case agent.Ready:
		return "connected and usable"
	case agent.AwaitingDeviceApproval:
		return "waiting for approval 1 of 2, of this device"
	case agent.AwaitingCommandApproval:
		return "connected, but waiting for approval 2 of 2, of this node's commands"
	case agent.Refused:
		return "refused (" + status.LastError + ")"
	case agent.Connecting:
		if status.LastError != "" {
			return "not connected (" + status.LastError + ")"
		}
	}
	return string(status.State)
}

func (c *console) printStatus(status agent.Status, now time.Time) {
	rows := func(label string, colour ink, values ...string) {
		for _, value := range values {
			c.print(c.paint(faint, padded(label, statusLabelColumns)), c.paint(colour, safeLine(value)), "\n")
			label = ""
		}
	}
	colour := yellow
	if status.State == agent.Ready {
		colour = green
	}
	rows("Link", colour, describeLink(status))
	if status.Fix != "" {
		rows("Next", bold, status.Fix)
	}
	rows("Since", noInk, relativeTime(status.Since, now))
	if status.GatewayVersion != "" {
		status.Gateway += ", version " + status.GatewayVersion
	}
	rows("Gateway", noInk, status.Gateway)
	rows("Node", noInk, status.NodeID)
	rows("Version", noInk, status.Version)
	rows("Commands", noInk, status.Commands...)
	rows("Unapproved", yellow, status.Unconfirmed...)

	var terminals []string
	for _, terminal := range status.Terminals {
		viewer := "detached"
		if terminal.Viewer != "" {
			viewer = "open through " + terminal.Viewer
		}
		terminals = append(terminals, fmt.Sprintf("%s, %s, started %s", cmp.Or(terminal.Thread, "a new thread"), viewer, relativeTime(terminal.Started, now)))
	}
	if terminals == nil {
		terminals = []string{"none"}
	}
	rows("Terminals", noInk, terminals...)
	if status.LastError == "" {
		rows("Last error", noInk, "none")
	} else {
		rows("Last error", noInk, relativeTime(status.LastErrorAt, now)+": "+status.LastError)
	}
}
