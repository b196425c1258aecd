package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"codex-node/packaging"
	"codex-node/packaging/instance"
)

func newUninstallCommand(role packaging.Role, named *instance.Named) *cobra.Command {
	var purge bool
	cmd := &cobra.Command{
		Use:     "uninstall",
		Short:   "Stop the " + role.Noun + " and remove its service",
		Example: fmt.Sprintf("  %[1]s            keeps %[2]s\n  %[1]s --purge    deletes it too", role.Command(nil, "uninstall"), role.Kept),
		Args:    cobra.NoArgs,
	}
	force := addForceFlag(cmd, role)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return newInstaller(cmd, role, named).Uninstall(cmd.Context(), purge, *force)
	}
	cmd.Flags().BoolVar(&purge, "purge", false, "also delete "+role.Kept)
	return cmd
}
