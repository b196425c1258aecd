package main

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"codex-node/agent/relay/server"
	"codex-node/agent/state"
	"codex-node/packaging"
	"codex-node/packaging/instance"
)

func newRelayCommand(named *instance.Named) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "relay --listen HOST:PORT",
		Short: "Relay nodes to the Gateway on this computer",
		Long: `Run a relay beside the Gateway, and print the address that nodes give to --relay.

Through a relay, large messages are compressed and typing does not wait behind
them. Only nodes get through, so the Gateway itself can stay on loopback. The
Gateway must list the relay as a proxy:

  openclaw config set gateway.trustedProxies '["127.0.0.1"]'`,
		Example: `  codex-node relay --listen :18790
  codex-node relay install --listen :18790 --gateway ws://127.0.0.1:18789`,
		Args: cobra.NoArgs,
	}
	relay := addRelayFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return runRelay(cmd, instance.Places{Named: named.WithVariables()}, *relay)
	}
	cmd.AddCommand(
		newRelayInstallCommand(named),
		newUninstallCommand(packaging.Relay, named),
		newStartCommand(packaging.Relay, named),
		newStopCommand(packaging.Relay, named),
		newRestartCommand(packaging.Relay, named),
	)
	return cmd
}

// addRelayFlags adds the flags that relay and relay install share.
func addRelayFlags(cmd *cobra.Command) *instance.Relay {
	relay, flags := &instance.Relay{}, cmd.Flags()
	flags.StringVar(&relay.Listen, "listen", "", "the `HOST:PORT` on which nodes reach the relay; :PORT is every interface")
	flags.StringVar(&relay.Gateway.URL, "gateway", state.DefaultGateway, "the Gateway's `URL`")
	flags.StringVar(&relay.Gateway.Fingerprint, "tls-fingerprint", "", "the `SHA256` of a wss:// Gateway's self-signed certificate")
	flags.BoolVar(&relay.Gateway.AllowPlaintext, "allow-plaintext", false, "allow ws:// to a Gateway name that is not known to be private")
	return relay
}

func runRelay(cmd *cobra.Command, places instance.Places, relay instance.Relay) error {
	relay.Listen = strings.TrimSpace(relay.Listen)
	relay.Gateway.URL = strings.TrimSpace(relay.Gateway.URL)
	if err := relay.Validate(); err != nil {
		return err
	}
	log, err := newLogger(packaging.Relay)
	if err != nil {
		return err
	}
	dir, err := places.OwnStateDir()
	if err != nil {
		return err
	}
	if server.LacksCertificate(dir) {
		log.Info("making a new certificate; " + server.NewCertificateAdvice)
	}
	certificate, err := server.LoadCertificate(dir)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", relay.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	// The host as it was typed, with the port that the system chose for :0.
	host, _, _ := net.SplitHostPort(relay.Listen)
	port := listener.Addr().(*net.TCPAddr).Port
	relay.Listen = net.JoinHostPort(host, strconv.Itoa(port))
	log.Info("relay listening", "listen", listener.Addr().String(), "gateway", relay.Gateway.URL)
	fmt.Fprintln(cmd.OutOrStdout(), relay.AddressForNodes(certificate))

	defaultMemoryLimit(server.MemoryTarget)
	return server.Serve(cmd.Context(), listener, server.Config{Gateway: relay.Gateway, Certificate: certificate, Log: log})
}
