package state

import (
	"cmp"
	"os"
	"strings"
	"time"

	"codex-node/nodecmd/assistant"
)

const (
	// DefaultGateway is where a Gateway on this computer listens.
	DefaultGateway = "ws://127.0.0.1:18789"
	// DefaultKeepDetached is how long a terminal waits to be opened again.
	DefaultKeepDetached = 10 * time.Minute
	// DefaultNotifyAfter spares someone who is at the desk, and answers at once.
	DefaultNotifyAfter = 30 * time.Second
)

// Settings are the flags of run and install, as last given.
type Settings struct {
	// Gateway has a port, a lowercase host and no final slash, or is empty.
	Gateway string `json:"gateway,omitempty"`
	// Alternatives are further addresses of the same Gateway, from its setup code.
	Alternatives   []string `json:"alternatives,omitempty"`
	Fingerprint    string   `json:"tlsFingerprint,omitempty"`
	AllowPlaintext bool     `json:"allowPlaintext,omitzero"`
	// Relay, when set, is used in place of all of the above.
	Relay       string `json:"relay,omitempty"`
	DisplayName string `json:"displayName,omitempty"`

	Commands            []string `json:"commands,omitempty"`
	AllCommands         bool     `json:"allCommands,omitzero"`
	ReadOnly            bool     `json:"readOnly,omitzero"`
	KeepDetachedSeconds *float64 `json:"keepDetachedSeconds,omitzero"`

	// Notify is a command for the user's shell.
	Notify             string          `json:"notify,omitempty"`
	NotifyAfterSeconds *float64        `json:"notifyAfterSeconds,omitzero"`
	Assistant          assistant.Level `json:"assistant,omitzero"`
	// NoDaemon forbids connecting to Codex's daemon.
	NoDaemon bool `json:"noDaemon,omitzero"`
}

// Address is what the node dials.
func (s Settings) Address() string { return cmp.Or(s.Relay, s.Gateway, DefaultGateway) }

// NodeName is this computer's name in the Gateway. If it is empty, the Gateway shows the node's id.
func (s Settings) NodeName() string {
	hostname, _ := os.Hostname()
	return cmp.Or(s.DisplayName, hostname)
}

// KeepDetached is how long a terminal waits to be opened again.
func (s Settings) KeepDetached() time.Duration {
	return durationOr(s.KeepDetachedSeconds, DefaultKeepDetached)
}

// NotifyAfter is how long a wait must have lasted, or a turn have run, to be told of.
func (s Settings) NotifyAfter() time.Duration {
	return durationOr(s.NotifyAfterSeconds, DefaultNotifyAfter)
}

func durationOr(seconds *float64, fallback time.Duration) time.Duration {
	if seconds == nil {
		return fallback
	}
	return time.Duration(*seconds * float64(time.Second))
}

// peer names whoever would be sent the credentials. A relay is known by its
// certificate, so it may move to another address.
func (s Settings) peer() string {
	if s.Relay != "" {
		return "relay:" + s.Relay[strings.LastIndexByte(s.Relay, '/')+1:]
	}
	return s.Address()
}
