package config

import (
	"cmp"
	"errors"
	"math"
	"time"

	"codex-node/agent/link"
	"codex-node/agent/relay"
	"codex-node/agent/state"
	"codex-node/nodecmd"
)

// Check is Preview for the settings that are saved in a state folder, where they
// may have been edited by hand. A mistake in them is a *state.FileError, unless a
// flag replaces that setting.
func (c Choices) Check(stateDir string, saved state.Settings) (state.Settings, error) {
	settings, err := c.Preview(saved)
	if err == nil {
		return settings, validate(stateDir, settings)
	}
	// The flags are at fault unless the file fails without them too.
	saved.AllowPlaintext = c.allowsPlaintext(saved)
	if _, errWithoutFlags := (Choices{}).Preview(saved); errWithoutFlags != nil {
		return settings, cmp.Or(validate(stateDir, saved), err)
	}
	return settings, err
}

func validate(stateDir string, s state.Settings) error {
	for _, setting := range []struct {
		key, flag string
		err       error
	}{
		{"commands", "--commands", validateCommands(s.Commands)},
		{"keepDetachedSeconds", "--keep-detached", validateSeconds(s.KeepDetachedSeconds)},
		{"notifyAfterSeconds", "--notify-after", validateSeconds(s.NotifyAfterSeconds)},
		{"relay", "--relay", validateRelay(s.Relay)},
		{"tlsFingerprint", "--tls-fingerprint", validateFingerprint(s)},
		{"gateway", "--pair", validateGateway(s)},
	} {
		if setting.err != nil {
			return state.BadSetting(stateDir, setting.key, setting.flag, setting.err)
		}
	}
	return nil
}

// validateCommands refuses an empty list too, which could mean none or the usual ones.
func validateCommands(names []string) error {
	if names == nil {
		return nil
	}
	_, err := nodecmd.ParseNames(names)
	return err
}

func validateSeconds(seconds *float64) error {
	const longest = time.Duration(math.MaxInt64)
	switch {
	case seconds == nil:
		return nil
	case *seconds < 0:
		return errors.New("it must not be negative")
	case *seconds > longest.Seconds():
		return errors.New("it must be under 292 years")
	}
	return nil
}

func validateRelay(address string) error {
	if address == "" {
		return nil
	}
	_, err := relay.ParseAddress(address)
	return err
}

func validateFingerprint(s state.Settings) error {
	if s.Relay != "" || s.Fingerprint == "" {
		return nil
	}
	_, err := link.ParseFingerprint(s.Fingerprint)
	return err
}

func validateGateway(s state.Settings) error {
	if s.Relay != "" {
		return nil
	}
	return Choices{}.applyAddress(&s, nil)
}
