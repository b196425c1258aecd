package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"codex-node/agent/relay"
	"codex-node/agent/relay/server"
	"codex-node/packaging"
)

const (
	relayService = "codex-node-relay"
	// relayStartTimeout covers a service manager's start and one restart.
	relayStartTimeout = 15 * time.Second
	relayPollInterval = 100 * time.Millisecond
)

func newRelayServiceCommands(where *places) []*cobra.Command {
	var flags *relayFlags
	var stateDir string
	install, others := serviceVerbs{
		name: relayService, noun: "relay", kept: "the relay's certificate",
		define: func(cmd *cobra.Command, earlier packaging.Definition) (_ packaging.Definition, err error) {
			if stateDir, err = relayStateDir(where, earlier); err != nil {
				return packaging.Definition{}, err
			}
			flags.inherit(cmd, earlier)
			return flags.definition(stateDir)
		},
		prepare: func(*cobra.Command, func() error) error {
			_, err := server.LoadCertificate(stateDir)
			return err
		},
		report: reportRelay,
		purge: func(removed packaging.Definition) error {
			dir, err := relayStateDir(where, removed)
			if err != nil {
				return err
			}
			if err := os.Remove(filepath.Join(dir, server.CertificateFile)); !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			return nil
		},
	}.commands()
	flags = addRelayFlags(install)
	install.Example = "  codex-node relay install --listen :18790\n  sudo codex-node relay install --listen :18790 --system --user openclaw"
	return append(others, install)
}

// inherit keeps the installed choices that were not given again. A new Gateway
// takes over nothing that was said of the old one.
func (f *relayFlags) inherit(cmd *cobra.Command, earlier packaging.Definition) {
	given := cmd.Flags().Changed
	f.listen = cmp.Or(f.listen, earlier.Flag("--listen"))
	if !given("gateway") {
		f.gateway.URL = cmp.Or(earlier.Flag("--gateway"), f.gateway.URL)
	}
	if f.gateway.URL != earlier.Flag("--gateway") {
		return
	}
	if !given("tls-fingerprint") {
		f.gateway.Fingerprint = earlier.Flag("--tls-fingerprint")
	}
	if !given("allow-plaintext") {
		f.gateway.AllowPlaintext = slices.Contains(earlier.Args, "--allow-plaintext")
	}
}

func (f *relayFlags) definition(stateDir string) (packaging.Definition, error) {
	if err := f.check(); err != nil {
		return packaging.Definition{}, err
	}
	if strings.HasSuffix(strings.TrimRight(f.listen, "0"), ":") {
		return packaging.Definition{}, errors.New("--listen needs a fixed port for a service, not 0")
	}
	args := []string{"relay", "--listen", f.listen, "--gateway", f.gateway.URL, "--state-dir", stateDir}
	if pin := strings.TrimSpace(f.gateway.Fingerprint); pin != "" {
		args = append(args, "--tls-fingerprint", pin)
	}
	if f.gateway.AllowPlaintext {
		args = append(args, "--allow-plaintext")
	}
	return packaging.Definition{Description: "Relay from codex-node nodes to the OpenClaw Gateway", Args: args}, nil
}

// reportRelay dials the relay as a node would, which also tries the Gateway.
func reportRelay(cmd *cobra.Command, running packaging.Definition) error {
	certificate, err := server.LoadCertificate(running.Flag("--state-dir"))
	if err != nil {
		return err
	}
	listen := running.Flag("--listen")
	fmt.Fprintf(cmd.OutOrStdout(), "Nodes join with: --relay %s\n", addressForNodes(listen, certificate))

	ctx, cancel := context.WithTimeout(cmd.Context(), relayStartTimeout)
	defer cancel()
	for {
		conn, err := relay.Dial(ctx, relayAddress(listen, certificate, "127.0.0.1"))
		if err == nil {
			_ = conn.Close()
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "The relay is running, and the Gateway accepts it.")
			return err
		}
		if failed, ok := errors.AsType[*net.OpError](err); !ok || failed.Op != "dial" {
			return fmt.Errorf("the relay is not usable yet: %w", err)
		}
		select {
		case <-time.After(relayPollInterval):
		case <-ctx.Done():
			return fmt.Errorf("the relay does not listen on %s; its log says why", listen)
		}
	}
}
