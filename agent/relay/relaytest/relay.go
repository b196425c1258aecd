// Package relaytest runs a relay inside a test.
package relaytest

import (
	"context"
	"log/slog"
	"net"
	"sync"
	"testing"

	"codex-node/agent/link"
	"codex-node/agent/relay"
	"codex-node/agent/relay/server"
)

// Relay is a relay on loopback.
type Relay struct {
	Address relay.Address
	// Stop closes every link and waits for the relay to end.
	Stop func()
}

// Start relays to the Gateway at a ws:// URL until the test ends.
func Start(tb testing.TB, gatewayURL string) *Relay {
	tb.Helper()
	return StartWith(tb, server.Config{Gateway: link.Gateway{URL: gatewayURL}})
}

// StartWith is Start with more choices. It fills in the certificate and the log.
func StartWith(tb testing.TB, config server.Config) *Relay {
	tb.Helper()
	certificate, err := server.LoadCertificate(tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	config.Certificate = certificate
	config.Log = slog.New(slog.DiscardHandler)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := server.Serve(ctx, listener, config); err != nil {
			tb.Error(err)
		}
	})
	r := &Relay{
		Address: relay.Address{HostPort: listener.Addr().String(), Fingerprint: link.Fingerprint(config.Certificate.Certificate[0])},
		Stop:    func() { cancel(); running.Wait() },
	}
	tb.Cleanup(r.Stop)
	return r
}

// Via is the relay's address by way of a forwarder, such as a linktest.Link.
func (r *Relay) Via(hostPort string) relay.Address {
	return relay.Address{HostPort: hostPort, Fingerprint: r.Address.Fingerprint}
}
