package main

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"codex-node/agent/config"
	"codex-node/packaging"
	"codex-node/packaging/instance"
)

func newRunCommand(named *instance.Named) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the node in the foreground",
		Long: `Connect to a Gateway and serve this computer's Codex threads until interrupted.

The flags are saved, so the next run needs none. To pair without a setup code,
set OPENCLAW_GATEWAY_TOKEN or OPENCLAW_GATEWAY_PASSWORD once; it is not saved.`,
		Example: `  codex-node run --pair https://gateway.example/j/CODE
  OPENCLAW_GATEWAY_TOKEN=... codex-node run --host gateway.example --port 443 --tls
  codex-node run --read-only
  CODEX_NODE_LOG=debug codex-node run`,
		Args: noArguments,
	}
	chosen := addLinkFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		choices, err := chosen()
		if err != nil {
			return err
		}
		log, err := newLogger(packaging.Node)
		if err != nil {
			return err
		}
		places := named.WithVariables().Places()
		if err := rerunAsServiceUser(places); err != nil {
			return err
		}
		defaultGCPercent(gcPercent)
		memory := startMemoryTrimmer(log)
		defer memory.stop()
		return instance.Run(cmd.Context(), instance.Options{
			Places:      places,
			Choices:     choices,
			Secrets:     config.SecretsFrom(os.Getenv),
			Version:     currentVersion(),
			Log:         log,
			AfterInvoke: memory.requestDone,
		})
	}
	return cmd
}

// newLogger returns the log of a node or a relay, which goes to standard error.
func newLogger(role packaging.Role) (*slog.Logger, error) {
	level, err := instance.LogLevel(os.Getenv(instance.LogVariable))
	if err != nil {
		return nil, err
	}
	return slog.New(slog.NewTextHandler(role.Log(os.Stderr), &slog.HandlerOptions{Level: level})), nil
}
