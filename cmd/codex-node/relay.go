package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"codex-node/agent/link"
	"codex-node/agent/relay"
	"codex-node/agent/relay/server"
	"codex-node/packaging"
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
	_, port, _ := net.SplitHostPort(f.listen)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return errors.New("--listen needs HOST:PORT or :PORT, such as --listen :18790")
	}
	if err := f.gateway.Check(); err != nil {
		return fmt.Errorf("--gateway: %w", err)
	}
	return nil
}

// relayAddress is that of a relay on listen. If that is every interface, its
// host is anyHost.
func relayAddress(listen string, certificate tls.Certificate, anyHost string) relay.Address {
	host, port, _ := net.SplitHostPort(listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = anyHost
	}
	return relay.Address{HostPort: net.JoinHostPort(host, port), Fingerprint: link.Fingerprint(certificate.Certificate[0])}
}

// addressForNodes is the relay's address as other computers are likely to reach it.
func addressForNodes(listen string, certificate tls.Certificate) relay.Address {
	name, _ := os.Hostname()
	return relayAddress(listen, certificate, cmp.Or(name, "localhost"))
}

// relayStateDir is the folder that holds the relay's certificate.
func relayStateDir(where *places, installed packaging.Definition) (string, error) {
	inherited := *where
	inherited.stateDirFlag = cmp.Or(where.stateDirFlag, os.Getenv("CODEX_NODE_STATE_DIR"), installed.Flag("--state-dir"))
	dir, err := inherited.stateDir()
	if err != nil {
		return "", err
	}
	return dir, refuseOthersFolder(dir)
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
	cmd.AddCommand(newRelayServiceCommands(where)...)
	return cmd
}

func runRelay(cmd *cobra.Command, where *places, flags *relayFlags) error {
	if err := flags.check(); err != nil {
		return err
	}
	dir, err := relayStateDir(where, packaging.Definition{})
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
	// The host as it was typed, with the port that the system chose for :0.
	host, _, _ := net.SplitHostPort(flags.listen)
	address := addressForNodes(net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)), certificate)
	log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	log.Info("relay listening", "listen", listener.Addr().String(), "gateway", flags.gateway.URL)
	fmt.Fprintln(cmd.OutOrStdout(), address)

	debug.SetMemoryLimit(server.MemoryTarget)
	return server.Serve(cmd.Context(), listener, server.Config{Gateway: flags.gateway, Certificate: certificate, Log: log})
}
