package agent

import (
	"cmp"
	"context"
	"time"

	"codex-node/agent/config"
	"codex-node/agent/link"
	"codex-node/agent/relay"
	"codex-node/agent/state"
)

// dialTimeout is for each address that is tried.
const dialTimeout = 15 * time.Second

// DialGateway opens a connection to the saved Gateway. It says nothing there, so it
// does not disturb a running node.
func DialGateway(ctx context.Context, saved *state.Saved, network *link.Network) (link.Conn, error) {
	if saved.Settings.Relay != "" {
		address, err := relay.ParseAddress(saved.Settings.Relay)
		if err != nil {
			return nil, &link.SetupError{Err: err}
		}
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		return relay.Dial(ctx, address)
	}
	var firstErr error
	for _, gateway := range config.Gateways(saved) {
		gateway.Network = network
		attempt, cancel := context.WithTimeout(ctx, dialTimeout)
		conn, err := link.Dial(attempt, gateway)
		cancel()
		if err == nil {
			return conn, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, firstErr
}
