package main

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"codex-node/agent/link"
	"codex-node/agent/relay"
	"codex-node/agent/relay/server"
)

// relayFlags are those of `relay` and `relay install`.
type relayFlags struct {
	listen  string
	gateway link.Gateway
}

func addRelayFlags(cmd *cobra.Command) *relayFlags {
	f, flags := &relayFlags{}, cmd.Flags()
	flags.StringVar(&f.listen, "listen", "", "the `HOST:PORT` on which nodes reach the relay; :PORT is every interface")
	flags.StringVar(&f.gateway.URL, "gateway", "ws://127.0.0.1:18789", "the Gateway's `URL`")
	flags.StringVar(&f.gateway.Fingerprint, "tls-fingerprint", "", "the `SHA256` of a wss:// Gateway's self-signed certificate")
	flags.BoolVar(&f.gateway.AllowPlaintext, "allow-plaintext", false, "allow ws:// to a Gateway name that is not known to be private")
	return f
}

func (f *relayFlags) check() error {
	f.listen, f.gateway.URL = strings.TrimSpace(f.listen), strings.TrimSpace(f.gateway.URL)
	if _, port, err := net.SplitHostPort(f.listen); err != nil || port == "" {
		return errors.New("--listen needs HOST:PORT or :PORT, such as --listen :18790")
	}
	if err := f.gateway.Check(); err != nil {
		return fmt.Errorf("--gateway: %w", err)
	}
	return nil
}

// addressForNodes names this computer if the relay listens on every interface.
func addressForNodes(listen string, port int, certificate []byte) (relay.Address, error) {
	host, _, err := net.SplitHostPort(listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, err = os.Hostname()
	}
	return relay.Address{HostPort: net.JoinHostPort(host, fmt.Sprint(port)), Fingerprint: link.Fingerprint(certificate)}, err
}

func newRelayCommand(where *places) *cobra.Command {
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
	flags := addRelayFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return runRelay(cmd, where, flags) }
	return cmd
}

func runRelay(cmd *cobra.Command, where *places, flags *relayFlags) error {
	if err := flags.check(); err != nil {
		return err
	}
	dir, err := where.stateDir()
	if err != nil {
		return err
	}
	certificate, err := server.LoadCertificate(dir)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", flags.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	address, err := addressForNodes(flags.listen, listener.Addr().(*net.TCPAddr).Port, certificate.Certificate[0])
	if err != nil {
		return err
	}
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	log.Info("relay listening", "listen", listener.Addr().String(), "gateway", flags.gateway.URL)
	fmt.Fprintln(cmd.OutOrStdout(), address)

	debug.SetMemoryLimit(server.MemoryTarget)
	return server.Serve(cmd.Context(), listener, server.Config{Gateway: flags.gateway, Certificate: certificate, Log: log})
}
