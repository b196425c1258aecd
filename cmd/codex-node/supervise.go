package main

import (
	"github.com/spf13/cobra"

	"codex-node/packaging"
)

func newSuperviseCommand() *cobra.Command {
	return &cobra.Command{
		Use:    packaging.SuperviseVerb + " SERVICE",
		Short:  "Keep a service running; started by its Scheduled Task",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return packaging.Supervise(cmd.Context(), args[0])
		},
	}
}
