package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"codex-node/packaging"
)

// serviceVerbs makes install, uninstall, start, stop and restart for one service:
// the node or the relay. Its functions run as the user whom the service runs as.
type serviceVerbs struct {
	name string // in the service manager, such as "codex-node-relay"
	noun string // in help and messages, such as "relay"
	// kept is what uninstall keeps without --purge, such as "the pairing".
	kept string

	// define returns the description, arguments and environment. It changes
	// nothing and dials nobody. earlier is empty on a first install.
	define func(cmd *cobra.Command, earlier packaging.Definition) (packaging.Definition, error)
	// prepare saves what the service will need. If a running service is in its
	// way it calls pause, and the service is started again afterwards.
	prepare func(cmd *cobra.Command, pause func() error) error
	// busy says what a restart by install would interrupt. It may be nil.
	busy func(ctx context.Context, running packaging.Definition) error
	// report waits for the service that was just started, and says whether it is usable.
	report func(cmd *cobra.Command, running packaging.Definition) error
	// purge deletes what is kept. removed is empty if nothing was installed.
	purge func(removed packaging.Definition) error
}

// commands returns the five verbs. The caller adds its own flags and help to install.
func (v serviceVerbs) commands() (install *cobra.Command, others []*cobra.Command) {
	return v.installCommand(), []*cobra.Command{
		v.uninstallCommand(),
		v.controlCommand("start", "Start the installed "+v.noun, packaging.Service.Start, v.report),
		v.controlCommand("restart", "Stop and start the installed "+v.noun, packaging.Service.Restart, v.report),
		v.controlCommand("stop", "Stop the installed "+v.noun+" until the next boot or start", packaging.Service.Stop, v.reportStopped),
	}
}

// invocation spells one of the verbs as the user would type it.
func (v serviceVerbs) invocation(verb string) string {
	if v.name == nodeService {
		return "codex-node " + verb
	}
	return "codex-node " + v.noun + " " + verb
}

func (v serviceVerbs) reportStopped(cmd *cobra.Command, _ packaging.Definition) error {
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "The %s is stopped.\n", v.noun)
	return err
}

func (v serviceVerbs) controlCommand(
	verb, short string,
	act func(packaging.Service, context.Context) error,
	report func(*cobra.Command, packaging.Definition) error,
) *cobra.Command {
	return &cobra.Command{
		Use:     verb,
		Short:   short,
		Example: "  " + v.invocation(verb),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			installed, err := v.manageable(cmd)
			if errors.Is(err, packaging.ErrNotInstalled) {
				return fmt.Errorf("the %s is not installed as a service; see %s --help", v.noun, v.invocation("install"))
			}
			if err != nil {
				return err
			}
			if err := act(installed.Service, cmd.Context()); err != nil {
				return err
			}
			if err := becomeUser(installed.User); err != nil {
				return err
			}
			return report(cmd, installed.Definition)
		},
	}
}

func (v serviceVerbs) uninstallCommand() *cobra.Command {
	var purge bool
	cmd := &cobra.Command{
		Use:     "uninstall",
		Short:   "Stop the " + v.noun + " and remove its service",
		Example: fmt.Sprintf("  %[1]s            keeps %[2]s\n  %[1]s --purge    deletes it too", v.invocation("uninstall"), v.kept),
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return v.uninstall(cmd, purge) },
	}
	cmd.Flags().BoolVar(&purge, "purge", false, "also delete "+v.kept)
	return cmd
}

func (v serviceVerbs) uninstall(cmd *cobra.Command, purge bool) error {
	out := cmd.OutOrStdout()
	var removed packaging.Definition
	switch installed, err := v.manageable(cmd); {
	case errors.Is(err, packaging.ErrNotInstalled):
		fmt.Fprintf(out, "The %s is not installed as a service.\n", v.noun)
	case err != nil:
		return err
	default:
		if err := installed.Uninstall(cmd.Context()); err != nil {
			return err
		}
		removed = installed.Definition
		fmt.Fprintf(out, "Stopped the %s and removed %s.\n", v.noun, installed.Path)
		if !purge {
			fmt.Fprintf(out, "Kept %s; --purge deletes it.\n", v.kept)
		}
	}
	if !purge {
		return nil
	}
	if err := becomeUser(removed.User); err != nil {
		return err
	}
	if err := v.purge(removed); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "Deleted %s.\n", v.kept)
	return err
}

// manageable returns the installed service, once it is clear that this user can manage it.
func (v serviceVerbs) manageable(cmd *cobra.Command) (*packaging.Installed, error) {
	installed, err := findService(v.name)
	if err != nil {
		return nil, err
	}
	if installed.System && !isRoot() {
		return nil, fmt.Errorf("the %s is a system service; run: sudo %s", v.noun, cmd.CommandPath())
	}
	return installed, installed.Reachable(cmd.Context())
}

// findService passes over a system service that runs for someone else, unless root asks.
func findService(name string) (*packaging.Installed, error) {
	installed, err := packaging.Find(name)
	if err == nil && installed.System && !isRoot() && installed.User != userName(os.Geteuid()) {
		return nil, packaging.ErrNotInstalled
	}
	return installed, err
}

func newSuperviseCommand() *cobra.Command {
	return &cobra.Command{
		Use:    packaging.SuperviseVerb + " SERVICE",
		Short:  "Keep a service running; started by its Scheduled Task",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(cmd *cobra.Command, args []string) error { return packaging.Supervise(cmd.Context(), args[0]) },
	}
}
