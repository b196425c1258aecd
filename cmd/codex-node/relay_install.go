package main

import (
	"github.com/spf13/cobra"

	"codex-node/packaging"
	"codex-node/packaging/install"
	"codex-node/packaging/instance"
)

func newRelayInstallCommand(named *instance.Named) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "install",
		Short:   "Keep the relay running as a service",
		Example: "  codex-node relay install --listen :18790\n  sudo codex-node relay install --listen :18790 --system --user openclaw",
		Args:    cobra.NoArgs,
	}
	options := addInstallFlags(cmd)
	relay := addRelayFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		flags := cmd.Flags()
		return newInstaller(cmd, packaging.Relay, named).InstallRelay(cmd.Context(), install.RelayOptions{
			Options:        *options,
			Listen:         given(flags, "listen", &relay.Listen),
			Gateway:        given(flags, "gateway", &relay.Gateway.URL),
			Fingerprint:    given(flags, "tls-fingerprint", &relay.Gateway.Fingerprint),
			AllowPlaintext: given(flags, "allow-plaintext", &relay.Gateway.AllowPlaintext),
		})
	}
	return cmd
}
