package install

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
	"strconv"
	"strings"
	"time"

	"codex-node/agent/link"
	"codex-node/agent/relay"
	"codex-node/agent/relay/server"
	"codex-node/agent/state"
	"codex-node/packaging"
	"codex-node/packaging/account"
	"codex-node/packaging/instance"
)

// RelayOptions are what the relay's install verb is given. A nil field keeps
// what is installed.
type RelayOptions struct {
	Options
	Listen, Gateway, Fingerprint *string
	AllowPlaintext               *bool
}

// InstallRelay makes the relay's certificate, then installs and starts its service.
// A service that is already as it should be is not restarted.
func (i Installer) InstallRelay(ctx context.Context, o RelayOptions) error {
	in, err := i.begin(o.Options)
	if err != nil {
		return err
	}
	stateDir, err := in.places.OwnStateDir()
	if err != nil {
		return err
	}
	if err := in.defineRelay(o.apply(in.places.Defaults), stateDir); err != nil {
		return err
	}
	if err := in.render(); err != nil || o.DryRun {
		return err
	}
	if err := in.checkObstacles(ctx); err != nil {
		return err
	}
	lost := in.earlier != nil && server.LacksCertificate(stateDir)
	if lost {
		i.warnOfLostCertificate(stateDir)
	}
	if _, err := server.LoadCertificate(stateDir); err != nil {
		return err
	}
	if in.replacesEarlier() || lost {
		if err := in.stopEarlier(ctx); err != nil {
			return in.abort(ctx, err)
		}
	}
	if err := in.installAndStart(ctx); err != nil {
		return err
	}
	return i.reportRelay(ctx, in.definition, in.places.User)
}

func (i Installer) warnOfLostCertificate(stateDir string) {
	i.warn("%s is missing, so the relay makes a new one and gets a new address. Restore the old file, or give each node a new pairing: %s",
		filepath.Join(stateDir, server.CertificateFile), relay.PairAgain)
}

// apply overrides the earlier definition with the flags that were given. A new Gateway
// inherits neither the old one's fingerprint nor its permission to use plaintext.
func (o RelayOptions) apply(earlier packaging.Definition) instance.Relay {
	r := instance.Relay{
		Listen: earlier.Flag("--listen"),
		Gateway: link.Gateway{
			URL:            cmp.Or(earlier.Flag("--gateway"), state.DefaultGateway),
			Fingerprint:    earlier.Flag("--tls-fingerprint"),
			AllowPlaintext: slices.Contains(earlier.Args, "--allow-plaintext"),
		},
	}
	if o.Listen != nil {
		r.Listen = cmp.Or(strings.TrimSpace(*o.Listen), r.Listen)
	}
	if o.Gateway != nil && strings.TrimSpace(*o.Gateway) != r.Gateway.URL {
		r.Gateway = link.Gateway{URL: strings.TrimSpace(*o.Gateway)}
	}
	if o.Fingerprint != nil {
		r.Gateway.Fingerprint = strings.TrimSpace(*o.Fingerprint)
	}
	if o.AllowPlaintext != nil {
		r.Gateway.AllowPlaintext = *o.AllowPlaintext
	}
	return r
}

func (in *installation) defineRelay(r instance.Relay, stateDir string) error {
	if err := r.Validate(); err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(r.Listen)
	if number, _ := strconv.Atoi(port); number == 0 {
		return errors.New("--listen needs a fixed port for a service, not 0")
	}
	args := []string{"relay", "--listen", r.Listen, "--gateway", r.Gateway.URL, "--state-dir", stateDir}
	if r.Gateway.Fingerprint != "" {
		args = append(args, "--tls-fingerprint", r.Gateway.Fingerprint)
	}
	if r.Gateway.AllowPlaintext {
		args = append(args, "--allow-plaintext")
	}
	in.definition.Description = "Relay from codex-node nodes to the OpenClaw Gateway"
	in.definition.Args = args
	return nil
}

// reportRelay dials the relay that was just started as a node would, which also
// tries the Gateway.
func (i Installer) reportRelay(ctx context.Context, running packaging.Definition, user *account.Account) error {
	dir, err := i.serviceStateDir(running, user)
	if err != nil {
		return err
	}
	certificate, err := server.LoadCertificate(dir)
	if err != nil {
		return err
	}
	started := instance.Relay{Listen: running.Flag("--listen")}
	i.say("Nodes join with: --relay %s", started.AddressForNodes(certificate))

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		conn, err := relay.Dial(ctx, started.LocalAddress(certificate))
		if err == nil {
			_ = conn.Close()
			i.say("The relay is running, and the Gateway accepts it.")
			return nil
		}
		failure, ok := errors.AsType[*net.OpError](err)
		if !ok || failure.Op != "dial" {
			return fmt.Errorf("the relay is not usable yet: %w", err)
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return fmt.Errorf("the relay does not listen on %s; its log says why", started.Listen)
		}
	}
}

func purgeRelay(places instance.Places) error {
	dir, err := places.OwnStateDir()
	if err != nil {
		return err
	}
	err = os.Remove(filepath.Join(dir, server.CertificateFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
