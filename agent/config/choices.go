package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"codex-node/agent/link"
	"codex-node/agent/relay"
	"codex-node/agent/state"
	"codex-node/nodecmd"
)

// Choices are the flags of one start that are saved for the next. A nil field keeps what is saved.
type Choices struct {
	Pair                                               *string
	Host, ContextPath, Fingerprint, Relay, DisplayName *string
	Port                                               *int
	TLS, AllowPlaintext                                *bool

	Commands              *[]string
	AllCommands, ReadOnly *bool
	KeepDetached          *time.Duration

	// PairIfNeeded has a saved pairing go before the code in Pair.
	PairIfNeeded bool
	// PlaintextThisRun is AllowPlaintext for one start. It is not saved.
	PlaintextThisRun bool

	Notify, Assistant *string
	NotifyAfter       *time.Duration
	Daemon            *bool
}

// PlaintextVariable is the stock node's form of --allow-plaintext.
const PlaintextVariable = "OPENCLAW_ALLOW_INSECURE_PRIVATE_WS"

// PlaintextFrom reads PlaintextVariable. As for the stock node, only 1 turns it on.
func PlaintextFrom(getenv func(string) string) bool {
	return strings.TrimSpace(getenv(PlaintextVariable)) == "1"
}

// PairsAnew reports whether a setup code is to be used even by a node that is paired.
func (c Choices) PairsAnew() bool { return c.Pair != nil && !c.PairIfNeeded }

func (c Choices) allowsPlaintext(saved state.Settings) bool {
	return valueOr(c.AllowPlaintext, saved.AllowPlaintext || c.PlaintextThisRun)
}

// Preview returns the settings that the choices lead to, dialling nobody. It
// cannot know the address behind a join URL, and takes the URL's own.
func (c Choices) Preview(saved state.Settings) (state.Settings, error) {
	code, join, err := c.readPair()
	if err != nil {
		return saved, err
	}
	if join != nil {
		code = &setupCode{URL: join.Scheme + "://" + join.Host}
	}
	return c.apply(saved, code)
}

func (c Choices) readPair() (*setupCode, *url.URL, error) {
	if c.Pair == nil {
		return nil, nil, nil
	}
	return parsePair(*c.Pair)
}

// apply lays the setup code, which may be nil, and then the flags over saved settings.
func (c Choices) apply(s state.Settings, code *setupCode) (state.Settings, error) {
	if err := c.applyCommands(&s); err != nil {
		return s, err
	}
	if err := c.applyMonitoring(&s); err != nil {
		return s, err
	}
	s.DisplayName = strings.TrimSpace(valueOr(c.DisplayName, s.DisplayName))
	s.AllowPlaintext = c.allowsPlaintext(s)

	direct := c.Host != nil || c.Port != nil || c.TLS != nil || c.ContextPath != nil || c.Fingerprint != nil
	if direct {
		s.Relay = ""
	}
	// A setup code alone keeps a saved relay: the Gateway's own address may be out of reach.
	s.Relay = strings.TrimSpace(valueOr(c.Relay, s.Relay))
	if s.Relay == "" {
		err := c.applyAddress(&s, code)
		return s, err
	}
	if direct {
		return s, errors.New("--relay takes the place of --host, --port, --tls, --tls-fingerprint and --context-path; give one or the other")
	}
	address, err := relay.ParseAddress(s.Relay)
	s.Relay = address.String()
	return s, err
}

func (c Choices) applyCommands(s *state.Settings) error {
	if c.Commands != nil && valueOr(c.AllCommands, false) {
		return errors.New("give --commands or --all-commands, not both")
	}
	if c.AllCommands != nil {
		s.Commands, s.AllCommands = nil, *c.AllCommands
	}
	if c.Commands != nil {
		names, err := nodecmd.ParseNames(*c.Commands)
		if err != nil {
			return fmt.Errorf("--commands: %w", err)
		}
		s.Commands, s.AllCommands = names, false
	} else if names, err := nodecmd.ParseNames(s.Commands); err == nil {
		s.Commands = names // in their own letter case; Check reports any other mistake
	}
	s.ReadOnly = valueOr(c.ReadOnly, s.ReadOnly)
	if c.KeepDetached != nil {
		if *c.KeepDetached < 0 {
			return errors.New("--keep-detached must not be negative")
		}
		s.KeepDetachedSeconds = new(c.KeepDetached.Seconds())
	}
	return nil
}

// applyMonitoring applies the flags that say who learns what threads are doing, and how.
func (c Choices) applyMonitoring(s *state.Settings) error {
	s.Notify = strings.TrimSpace(valueOr(c.Notify, s.Notify))
	s.NoDaemon = !valueOr(c.Daemon, !s.NoDaemon)
	if c.NotifyAfter != nil {
		if *c.NotifyAfter < 0 {
			return errors.New("--notify-after must not be negative")
		}
		s.NotifyAfterSeconds = new(c.NotifyAfter.Seconds())
	}
	if c.Assistant != nil {
		if err := s.Assistant.UnmarshalText([]byte(*c.Assistant)); err != nil {
			return fmt.Errorf("--assistant: %w", err)
		}
	}
	return nil
}

func (c Choices) applyAddress(s *state.Settings, code *setupCode) error {
	addresses := append([]string{cmp.Or(s.Gateway, state.DefaultGateway)}, s.Alternatives...)
	if code != nil {
		addresses, s.Fingerprint = append([]string{code.URL}, code.URLs...), code.TLSFingerprint
	}
	base, err := parseGatewayURL(addresses[0])
	if err != nil {
		return err
	}
	chosen, err := c.override(*base)
	if err != nil {
		return err
	}
	if *chosen != *base {
		addresses = []string{chosen.String()}
		// A saved pin belongs to the saved Gateway, but a code's holds however it is reached.
		otherGateway := code == nil && chosen.Host != base.Host
		if chosen.Scheme == "ws" || otherGateway {
			s.Fingerprint = ""
		}
	}
	s.Fingerprint = strings.TrimSpace(valueOr(c.Fingerprint, s.Fingerprint))
	if s.Fingerprint != "" {
		s.Fingerprint, err = link.ParseFingerprint(s.Fingerprint)
		if err != nil {
			return err
		}
	}
	var usable []string
	var refusal error
	for _, address := range addresses {
		u, err := parseGatewayURL(address)
		if err == nil {
			err = link.Gateway{URL: u.String(), Fingerprint: s.Fingerprint, AllowPlaintext: s.AllowPlaintext}.Check()
		}
		if err != nil {
			refusal = cmp.Or(refusal, err)
		} else if !slices.Contains(usable, u.String()) {
			usable = append(usable, u.String())
		}
	}
	if len(usable) == 0 {
		return refusal
	}
	s.Gateway, s.Alternatives = usable[0], usable[1:]
	return nil
}

// override puts the address flags into a Gateway's URL.
func (c Choices) override(u url.URL) (*url.URL, error) {
	host, port := u.Hostname(), u.Port()
	if c.Host != nil {
		host = strings.TrimSpace(*c.Host)
		if strings.Contains(host, "://") {
			return nil, errors.New("--host takes a name or an IP address, not a URL; use --port, --tls and --context-path for the rest")
		}
		if name, portInHost, err := net.SplitHostPort(host); err == nil {
			if c.Port != nil && portInHost != strconv.Itoa(*c.Port) {
				return nil, errors.New("--host and --port name different ports")
			}
			host, port = name, portInHost
		}
		host = strings.Trim(host, "[]")
		if host == "" || strings.ContainsAny(host, "/@?# ") {
			return nil, errors.New("--host takes a name or an IP address")
		}
	}
	if c.Port != nil {
		port = strconv.Itoa(*c.Port)
	}
	u.Host = net.JoinHostPort(host, port)
	if c.ContextPath != nil {
		u.Path, u.RawPath = "/"+strings.Trim(strings.TrimSpace(*c.ContextPath), "/"), ""
	}
	pinned := strings.TrimSpace(valueOr(c.Fingerprint, "")) != ""
	tlsByDefault := pinned || u.Scheme == "wss"
	if valueOr(c.TLS, tlsByDefault) {
		u.Scheme = "wss"
	} else {
		u.Scheme = "ws"
	}
	return parseGatewayURL(u.String())
}

// parseGatewayURL gives every spelling of an address one form, since credentials are filed under it.
func parseGatewayURL(address string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil {
		return nil, fmt.Errorf("the Gateway's address cannot be read: %w", errors.Unwrap(err))
	}
	port := "80"
	u.Scheme = strings.Replace(u.Scheme, "http", "ws", 1)
	if u.Scheme == "wss" {
		port = "443"
	}
	u.Host = net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
	u.Path, u.Fragment = strings.TrimRight(u.Path, "/"), ""
	return u, nil
}

func valueOr[T any](given *T, fallback T) T {
	if given == nil {
		return fallback
	}
	return *given
}
