package main

import (
	"github.com/spf13/cobra"

	"codex-node/packaging"
	"codex-node/packaging/instance"
)

func newRestartCommand(role packaging.Role, named *instance.Named) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "restart",
		Short:   "Stop and start the installed " + role.Noun,
		Example: "  " + role.Command(nil, "restart"),
		Args:    cobra.NoArgs,
	}
	force := addForceFlag(cmd, role)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return newInstaller(cmd, role, named).Restart(cmd.Context(), *force)
	}
	return cmd
}
