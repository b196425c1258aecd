// Command codex-node shows this computer's Codex threads in an OpenClaw Gateway.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// exitStatus ends the program with that status. Whoever returns it has already
// said what there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := newRootCommand().ExecuteContext(ctx)
	stop()
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "codex-node:", err)
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	cobra.MousetrapHelpText = "" // or a Windows task started by Explorer would wait on a notice
	root := &cobra.Command{
		Use:   "codex-node",
		Short: "Show this computer's Codex threads in an OpenClaw Gateway",
		Example: `  codex-node install --pair CODE    pair, then keep running as a service
  codex-node status                 see whether the node is usable
  codex-node threads                list the threads that the sidebar shows`,
		Version:       currentVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
	})
	where := addPlaceFlags(root)
	root.AddCommand(
		newRunCommand(where), newAttachCommand(where),
		newThreadsCommand(where), newShowCommand(where),
		newStatusCommand(where), newDoctorCommand(where),
		newRelayCommand(where), newVersionCommand(),
	)
	root.AddCommand(newServiceCommands(where)...)
	return root
}
