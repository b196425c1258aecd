package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"codex-node/agent/config"
	"codex-node/packaging"
	"codex-node/packaging/install"
	"codex-node/packaging/instance"
)

func newInstallCommand(named *instance.Named) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Pair with a Gateway, and keep the node running as a service",
		Long: `Pair in the foreground, showing each approval that is needed, then install and
start a service that runs as you: a systemd unit, a launchd agent or a Scheduled Task.

The service gets the Codex home, codex and PATH of this shell. Running install
again keeps the pairing, and whatever you do not name anew.`,
		Example: `  codex-node install --pair CODE
  OPENCLAW_GATEWAY_TOKEN=... codex-node install --host gateway.example --port 443 --tls
  sudo codex-node install --system --user NAME --codex "$(command -v codex)" --pair CODE
  codex-node install --dry-run`,
		Args: noArguments,
	}
	options := addInstallFlags(cmd)
	chosen := addLinkFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		choices, err := chosen()
		if err != nil {
			return err
		}
		err = newInstaller(cmd, packaging.Node, named).InstallNode(cmd.Context(), install.NodeOptions{
			Options: *options,
			Choices: choices,
			Secrets: config.SecretsFrom(os.Getenv),
			Version: currentVersion(),
		})
		if errors.Is(err, install.ErrNotUsable) {
			return exitStatus(1)
		}
		return err
	}
	return cmd
}

// addInstallFlags adds the flags that install and relay install share.
func addInstallFlags(cmd *cobra.Command) *install.Options {
	options, flags := &install.Options{}, cmd.Flags()
	flags.BoolVar(&options.System, "system", false, "install a system service, with sudo and --user (Linux)")
	flags.StringVar(&options.User, "user", "", "the `account` that a system service runs as")
	flags.BoolVar(&options.Force, "force", false, "replace and restart an installed service, even one that is in use")
	flags.BoolVar(&options.DryRun, "dry-run", false, "print the service definition and change nothing")
	return options
}

func newInstaller(cmd *cobra.Command, role packaging.Role, named *instance.Named) install.Installer {
	return install.Installer{Role: role, Named: named.WithVariables(), Out: cmd.OutOrStdout(), Warnings: cmd.ErrOrStderr()}
}
