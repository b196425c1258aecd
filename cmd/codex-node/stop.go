package main

import (
	"github.com/spf13/cobra"

	"codex-node/packaging"
	"codex-node/packaging/instance"
)

func newStopCommand(role packaging.Role, named *instance.Named) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "stop",
		Short:   "Stop the installed " + role.Noun + " until the next boot or start",
		Example: "  " + role.Command(nil, "stop"),
		Args:    cobra.NoArgs,
	}
	force := addForceFlag(cmd, role)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return newInstaller(cmd, role, named).Stop(cmd.Context(), *force)
	}
	return cmd
}

// addForceFlag adds the flag that stop, restart and uninstall share. The relay has
// none, since no turn depends on it.
func addForceFlag(cmd *cobra.Command, role packaging.Role) *bool {
	if role != packaging.Node {
		return new(false)
	}
	return cmd.Flags().Bool("force", false, "go ahead even if that ends a running turn")
}
