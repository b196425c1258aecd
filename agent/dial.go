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

// Dial opens a connection to the saved Gateway. It says nothing there, so it
// does not disturb a running node.
func Dial(ctx context.Context, saved *state.Saved) (link.Conn, error) {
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
