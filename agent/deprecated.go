package agent

import "codex-node/agent/config"

// Deprecated: use package config.
type Choices = config.Choices

// Deprecated: use package config.
var Configure, SecretsFrom = config.Configure, config.SecretsFrom
