package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"codex-node/agent"
	"codex-node/agent/control"
	"codex-node/agent/privacy"
	"codex-node/nodecmd"
	"codex-node/nodecmd/render/console"
	"codex-node/packaging"
	"codex-node/packaging/instance"
)

// statusLabelColumns fits the longest label.
const statusLabelColumns = 12

// terminalTitleColumns keeps a title that is a long first message to a part of a line.
const terminalTitleColumns = 40

func newStatusCommand(named *instance.Named) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Ask the running node whether it is usable",
		Long: `Show the running node's link, the approval that it still needs, its commands,
its terminals and its last error. The exit status is 1 if no node is running.`,
		Example: "  codex-node status\n  codex-node status --json | jq -r .state",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			places := named.WithVariables().Places()
			if err := rerunAsServiceUser(places); err != nil {
				return err
			}
			dir, err := places.StateDir()
			if err != nil {
				return err
			}
			out := console.New(cmd.OutOrStdout())
			status, err := control.Status(cmd.Context(), dir)
			switch {
			case errors.Is(err, control.ErrNotRunning):
				return reportNotRunning(out, places.Named.Service(), asJSON)
			case err != nil:
				return err
			case asJSON:
				return out.PrintJSON(status)
			}
			printStatus(out, status, time.Now())
			return out.Flush()
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func reportNotRunning(out *console.Console, installed *packaging.Installed, asJSON bool) error {
	fix := "install it with codex-node install, or try it with codex-node run"
	if installed != nil {
		fix = packaging.Node.StartAdvice(installed)
	}
	if !asJSON {
		return errors.New("the node is not running; " + fix)
	}
	notRunning := struct {
		State string `json:"state"`
		Fix   string `json:"fix"`
	}{"not-running", fix}
	if err := out.PrintJSON(notRunning); err != nil {
		return err
	}
	return exitStatus(1)
}

func printStatus(out *console.Console, status agent.Status, now time.Time) {
	rows := func(label string, style console.Style, values ...string) {
		for _, value := range values {
			out.Print(out.Styled(console.Faint, console.Pad(label, statusLabelColumns)))
			out.Print(out.Styled(style, console.SafeLine(value)), "\n")
			label = ""
		}
	}
	style := console.Yellow
	if status.State == agent.Ready {
		style = console.Green
	}
	rows("Link", style, instance.DescribeLink(status))
	if status.Fix != "" {
		rows("Next", console.Bold, status.Fix)
	}
	rows("Since", console.Plain, console.RelativeTime(status.Since, now))
	if status.GatewayVersion != "" {
		status.Gateway += ", version " + status.GatewayVersion
	}
	rows("Gateway", console.Plain, status.Gateway)
	rows("Node", console.Plain, status.NodeID)
	rows("Version", console.Plain, status.Version)
	rows("Commands", console.Plain, status.Commands...)
	rows("Unapproved", console.Yellow, status.Unconfirmed...)
	rows("Assistant", console.Plain, instance.DescribeAssistant(status.Assistant)...)
	rows("Privacy", console.Plain, describePermissions(status.Permissions)...)

	var terminals []string
	for _, terminal := range status.Terminals {
		terminals = append(terminals, describeTerminal(terminal, now))
	}
	if terminals == nil {
		terminals = []string{"none"}
	}
	rows("Terminals", console.Plain, terminals...)
	if status.LastError == "" {
		rows("Last error", console.Plain, "none")
	} else {
		rows("Last error", console.Plain, console.RelativeTime(status.LastErrorAt, now)+": "+status.LastError)
	}
	out.Print(instance.AutomationAdvice(status.Assistant))
}

func describeTerminal(terminal nodecmd.Terminal, now time.Time) string {
	title := console.Clip(console.SafeLine(terminal.Title), terminalTitleColumns)
	name := cmp.Or(title, terminal.Thread, "a new thread")
	viewer := "detached"
	if terminal.Viewer != "" {
		viewer = "open through " + terminal.Viewer
	}
	return fmt.Sprintf("%s, %s, started %s", name, viewer, console.RelativeTime(terminal.Started, now))
}

func describePermissions(permissions []privacy.Permission) (lines []string) {
	for _, permission := range permissions {
		line := permission.Name + ": " + string(permission.Answer)
		if fix := permission.Fix(); fix != "" {
			line += "; " + fix
		}
		lines = append(lines, line)
	}
	return lines
}
