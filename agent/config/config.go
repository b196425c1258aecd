// Package config turns the flags and the environment of one start into saved
// settings, and into the secrets to connect with.
package config

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"codex-node/agent/link"
	"codex-node/agent/state"
)

// Secrets come from the environment of one start.
type Secrets struct {
	// Token and Password are the Gateway's shared secret. That is an
	// administrator's credential, so it is never saved.
	Token, Password                    string
	AccessClientID, AccessClientSecret string
	// BootstrapToken is the setup code's, which Configure fills in. It is good for one connect.
	BootstrapToken string
	// PreferDeviceToken has BootstrapToken tried only after a saved pairing was refused.
	PreferDeviceToken bool
	// Network is here because a proxy's address can hold a password.
	Network *link.Network
}

// SecretsFrom reads the variables that `openclaw node` reads.
func SecretsFrom(getenv func(string) string) Secrets {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	return Secrets{
		Token: get("OPENCLAW_GATEWAY_TOKEN"), Password: get("OPENCLAW_GATEWAY_PASSWORD"),
		AccessClientID: get("CF_ACCESS_CLIENT_ID"), AccessClientSecret: get("CF_ACCESS_CLIENT_SECRET"),
	}
}

// Configure saves what the choices change, and returns the secrets to connect
// with: those given, and the setup code's.
func Configure(ctx context.Context, folder *state.Folder, choices Choices, secrets Secrets) (Secrets, error) {
	if (secrets.AccessClientID == "") != (secrets.AccessClientSecret == "") {
		return secrets, errors.New("set both CF_ACCESS_CLIENT_ID and CF_ACCESS_CLIENT_SECRET, or neither")
	}
	// A mistake in another flag must not cost the one use of a join URL.
	preview, err := choices.Check(folder.Path, folder.Settings)
	if err != nil {
		return secrets, err
	}
	code, join, _ := choices.readPair() // Check has reported any error
	// A container or a script starts us again with the command line that paired us,
	// whose join URL is spent by then. That must not keep a paired node from starting.
	alreadyPaired := folder.Credentials().DeviceToken != "" && sameOrigin(preview.Address(), folder.Settings.Address())
	if alreadyPaired && choices.PairIfNeeded {
		join = nil
	}
	if join != nil {
		trust := link.Gateway{AccessClientID: secrets.AccessClientID, AccessClientSecret: secrets.AccessClientSecret, Network: secrets.Network}
		if preview.Relay == "" {
			trust.Fingerprint = preview.Fingerprint
		}
		code, err = fetchSetupCode(ctx, join, trust)
		spentByUs := alreadyPaired && errors.Is(err, errJoinSpent)
		if err != nil && !spentByUs {
			return secrets, err
		}
	}
	settings, err := choices.apply(folder.Settings, code)
	if err != nil {
		return secrets, err
	}
	if code != nil {
		secrets.BootstrapToken = code.BootstrapToken
		secrets.PreferDeviceToken = choices.PairIfNeeded
	}
	toSave := settings
	toSave.AllowPlaintext = valueOr(choices.AllowPlaintext, folder.Settings.AllowPlaintext)
	if err := folder.SaveSettings(toSave); err != nil {
		return secrets, err
	}
	folder.Settings = settings // with PlaintextThisRun
	if secrets.AccessClientID == "" || settings.Relay != "" {
		return secrets, nil
	}
	// Access credentials are for the origin that the user named, not one that a reply names.
	if join != nil && !sameOrigin(preview.Gateway, settings.Gateway) {
		return secrets, nil
	}
	credentials := folder.Credentials()
	credentials.AccessClientID, credentials.AccessClientSecret = secrets.AccessClientID, secrets.AccessClientSecret
	return secrets, folder.SaveCredentials(credentials)
}

func sameOrigin(a, b string) bool {
	first, errFirst := url.Parse(a)
	second, errSecond := url.Parse(b)
	return errFirst == nil && errSecond == nil && first.Scheme == second.Scheme && first.Host == second.Host
}

// Gateways returns the saved Gateway at each of its addresses, best first.
func Gateways(saved *state.Saved) []link.Gateway {
	settings, credentials := saved.Settings, saved.Credentials()
	var gateways []link.Gateway
	for _, address := range append([]string{settings.Address()}, settings.Alternatives...) {
		gateway := link.Gateway{URL: address, Fingerprint: settings.Fingerprint, AllowPlaintext: settings.AllowPlaintext}
		if sameOrigin(address, settings.Address()) {
			gateway.AccessClientID, gateway.AccessClientSecret = credentials.AccessClientID, credentials.AccessClientSecret
		}
		gateways = append(gateways, gateway)
	}
	return gateways
}
