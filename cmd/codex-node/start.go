package main

import (
	"github.com/spf13/cobra"

	"codex-node/packaging"
	"codex-node/packaging/instance"
)

func newStartCommand(role packaging.Role, named *instance.Named) *cobra.Command {
	return &cobra.Command{
		Use:     "start",
		Short:   "Start the installed " + role.Noun,
		Example: "  " + role.Command(nil, "start"),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return newInstaller(cmd, role, named).Start(cmd.Context())
		},
	}
}
