package agent

import (
	"context"

	"codex-node/agent/config"
	"codex-node/agent/link"
	"codex-node/agent/state"
)

// Deprecated: use DialGateway.
func Dial(ctx context.Context, saved *state.Saved) (link.Conn, error) {
	return DialGateway(ctx, saved, nil)
}

// Deprecated: use package config.
type Choices = config.Choices

// Deprecated: use package config.
var Configure, SecretsFrom = config.Configure, config.SecretsFrom
