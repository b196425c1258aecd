// Command codex-node shows this computer's Codex threads in an OpenClaw Gateway.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"codex-node/packaging"
)

// stopTimeout is how long the program may take to stop after a signal.
const stopTimeout = 9 * time.Second

// exitStatus ends the program with that status. Whoever returns it has already
// said what there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	ctx, stop := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, stopSignals()...)
	go func() {
		awaitForcedExit(signals, stop)
		os.Exit(1)
	}()

	err := newRootCommand().ExecuteContext(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "codex-node:", err)
		os.Exit(1)
	}
}

// awaitForcedExit calls stop at the first signal. It returns when the
// program has had its time to stop, or at a second signal: a read from a dead mount, for
// one, cannot be cancelled.
func awaitForcedExit(signals <-chan os.Signal, stop func()) {
	<-signals
	stop()
	// Standard error may be what is stuck, so the exit does not wait for this line.
	time.AfterFunc(stopTimeout-time.Second, func() {
		fmt.Fprintln(os.Stderr, "codex-node: something is stuck, perhaps on a mount that is down; exiting without it")
	})
	timeout := time.After(stopTimeout)
	for {
		select {
		case <-timeout:
			return
		case second := <-signals:
			if second != syscall.SIGHUP { // a terminal that closes sends two of these
				return
			}
		}
	}
}

// stopSignals returns the signals that stop the program. Under nohup SIGHUP is not
// one of them. It is then caught and discarded rather than left ignored, because
// each Codex would inherit that, and go on running after its terminal was closed.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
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
	named := addPlaceFlags(root)
	root.AddCommand(
		newRunCommand(named),
		newInstallCommand(named),
		newUninstallCommand(packaging.Node, named),
		newStartCommand(packaging.Node, named),
		newStopCommand(packaging.Node, named),
		newRestartCommand(packaging.Node, named),
		newStatusCommand(named),
		newWatchCommand(named),
		newDoctorCommand(named),
		newThreadsCommand(named),
		newSearchCommand(named),
		newShowCommand(named),
		newAttachCommand(named),
		newRelayCommand(named),
		newVersionCommand(),
		newSuperviseCommand(),
	)
	return root
}
