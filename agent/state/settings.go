package state

import (
	"cmp"
	"strings"
	"time"
)

const (
	// DefaultGateway is where a Gateway on this computer listens.
	DefaultGateway = "ws://127.0.0.1:18789"
	// DefaultKeepDetached is how long a terminal waits to be opened again.
	DefaultKeepDetached = 10 * time.Minute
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
}

// Address is what the node dials.
func (s Settings) Address() string { return cmp.Or(s.Relay, s.Gateway, DefaultGateway) }

// KeepDetached is how long a terminal waits to be opened again.
func (s Settings) KeepDetached() time.Duration {
	if s.KeepDetachedSeconds == nil {
		return DefaultKeepDetached
	}
	return time.Duration(*s.KeepDetachedSeconds * float64(time.Second))
}

// peer names whoever would be sent the credentials. A relay is known by its
// certificate, so it may move to another address.
func (s Settings) peer() string {
	if s.Relay != "" {
		return "relay:" + s.Relay[strings.LastIndexByte(s.Relay, '/')+1:]
	}
	return s.Address()
}
