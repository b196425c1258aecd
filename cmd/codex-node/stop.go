package main

import (
	"github.com/spf13/cobra"

	"codex-node/packaging"
	"codex-node/packaging/instance"
)

func newStopCommand(role packaging.Role, named *instance.Named) *cobra.Command {
	return &cobra.Command{
		Use:     "stop",
		Short:   "Stop the installed " + role.Noun + " until the next boot or start",
		Example: "  " + role.Command(nil, "stop"),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return newInstaller(cmd, role, named).Stop(cmd.Context())
		},
	}
}
