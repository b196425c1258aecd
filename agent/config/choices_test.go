package config

import (
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"codex-node/agent/state"
	"codex-node/nodecmd/assistant"
)

var testPin = strings.Repeat("ab", 32)

func encodeCode(fields string) *string {
	return new(base64.RawURLEncoding.EncodeToString([]byte(`{"bootstrapToken":"hush",` + fields + `}`)))
}

func TestChoices(t *testing.T) {
	type settings = state.Settings
	saved := settings{Gateway: "wss://gw.example:443/claw", Fingerprint: testPin, DisplayName: "desk", ReadOnly: true}
	relay, fresh := "relay://127.0.0.1:18790/"+testPin, settings{}
	but := func(change func(*settings)) settings { s := saved; change(&s); return s }
	pinned := encodeCode(`"url":"wss://GW.example/","tlsFingerprint":"` + testPin + `"`)
	for _, c := range []struct {
		name    string
		saved   settings
		choices Choices
		want    settings
	}{
		{"nothing", fresh, Choices{}, settings{Gateway: state.DefaultGateway}},
		{"supervision, as typed", saved, Choices{Notify: new(" say done\n"), NotifyAfter: new(time.Duration(0)), Assistant: new(" Read "), Daemon: new(false)},
			but(func(s *settings) {
				s.Notify, s.NotifyAfterSeconds, s.Assistant, s.NoDaemon = "say done", new(0.0), assistant.Read, true
			})},
		{"supervision is taken back", but(func(s *settings) { s.Notify, s.Assistant, s.NoDaemon = "say done", assistant.Control, true }),
			Choices{Notify: new(""), Assistant: new("off"), Daemon: new(true)}, saved},
		{"a bare run keeps all", saved, Choices{}, saved},
		{"as typed", fresh, Choices{Host: new(" GW.Example "), Port: new(443), TLS: new(true), ContextPath: new("claw/")}, settings{Gateway: saved.Gateway}},
		{"a host with its port", fresh, Choices{Host: new("[::1]:9")}, settings{Gateway: "ws://[::1]:9"}},
		{"a bare IPv6 host", fresh, Choices{Host: new("::1")}, settings{Gateway: "ws://[::1]:18789"}},
		{"a pin means TLS", fresh, Choices{Fingerprint: new("SHA256:" + strings.Repeat("AB:", 31) + "AB")}, settings{Gateway: "wss://127.0.0.1:18789", Fingerprint: testPin}},
		{"another host loses the pin", saved, Choices{Host: new("b.example")}, but(func(s *settings) { s.Gateway, s.Fingerprint = "wss://b.example:443/claw", "" })},
		{"another path keeps it", saved, Choices{ContextPath: new("")}, but(func(s *settings) { s.Gateway = "wss://gw.example:443" })},
		{"a code", fresh, Choices{Pair: pinned}, settings{Gateway: "wss://gw.example:443", Fingerprint: testPin}},
		{"a flag beats a code", fresh, Choices{Pair: pinned, Host: new("localhost")}, settings{Gateway: "wss://localhost:443", Fingerprint: testPin}},
		{"unsafe addresses in a code are skipped", fresh, Choices{Pair: encodeCode(`"url":"ws://gw.example:1","urls":["ws://a.local:1","ws://a.local:1","wss://b.example"]`)},
			settings{Gateway: "ws://a.local:1", Alternatives: []string{"wss://b.example:443"}}},
		{"a relay needs no usable address in the code", fresh, Choices{Pair: encodeCode(`"url":"ws://gw.example"`), Relay: new(" " + relay + "\n")}, settings{Relay: relay}},
		{"a host replaces a relay", settings{Relay: relay}, Choices{Host: new("localhost")}, settings{Gateway: "ws://localhost:18789"}},
		{"named commands replace all", but(func(s *settings) { s.AllCommands = true }), Choices{Commands: &[]string{" Terminal.Upload", ""}},
			but(func(s *settings) { s.Commands = []string{"terminal.upload"} })},
		{"read-only outlasts --all-commands", saved, Choices{AllCommands: new(true)}, but(func(s *settings) { s.AllCommands = true })},
		{"keeping for no time", saved, Choices{KeepDetached: new(time.Duration(0))}, but(func(s *settings) { s.KeepDetachedSeconds = new(0.0) })},
	} {
		got, err := c.choices.Preview(c.saved)
		if diff := cmp.Diff(c.want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", c.name, err, diff)
		}
	}
}

func TestBadChoicesNameTheCause(t *testing.T) {
	for want, choices := range map[string]Choices{
		"--allow-plaintext":    {Host: new("gw.example")},
		"not a URL":            {Host: new("wss://gw.example")},
		"different ports":      {Host: new("localhost:1"), Port: new(2)},
		"1 to 65535":           {Port: new(70000)},
		"needs a wss://":       {Fingerprint: &testPin, TLS: new(false)},
		"one or the other":     {Relay: new("relay://a:1/" + testPin), Port: new(1)},
		`no command "system.r`: {Commands: &[]string{"system.run"}},
		"at least one":         {Commands: &[]string{}},
		"not both":             {Commands: &[]string{"terminal.upload"}, AllCommands: new(true)},
		"negative":             {KeepDetached: new(-time.Second)},
		"all of it was copied": {Pair: new((*encodeCode(`"url":"wss://gw.example"`))[:40])},
		"lacks":                {Pair: encodeCode(`"url":""`)},
		"needs https://":       {Pair: new("http://gw.example/j/hush")},
		"looks like https://":  {Pair: new("https://gw.example/hush")},
		"with --host":          {Pair: new("wss://gw.example")},
		"too long":             {Pair: new(strings.Repeat("a", 1<<20))},
	} {
		if _, err := choices.Preview(state.Settings{}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestASetupCodeAsPeoplePasteIt(t *testing.T) {
	clean := *encodeCode(`"url":"wss://gw.example","extra":1`)
	for _, pasted := range []string{
		clean, "  " + clean + "\r\n", "oc-pair://" + clean, "OC-PAIR://" + clean + "==", "\ufeff" + clean, `"` + clean + `"`, clean[:30] + "\r\n  " + clean[30:],
	} {
		if code, _, err := parsePair(pasted); err != nil || code.URL != "wss://gw.example" || code.BootstrapToken != "hush" {
			t.Errorf("%q: got %+v, %v", pasted, code, err)
		}
	}
}

// FuzzInvitation checks that whatever --pair leads to is saved in a form that reads back the same.
func FuzzInvitation(f *testing.F) {
	f.Add("oc-pair://"+*encodeCode(`"url":"wss://[::1]/a%2Fb/","urls":["ws://x.local"]`), "wss://a:1/?q#f")
	f.Add("HTTPS://gw.example/base/j/abc", "https://u:p@gw.example")
	f.Fuzz(func(t *testing.T, pair, address string) {
		quoted, _ := jsontext.AppendQuote(nil, address) // an invalid byte comes out as U+FFFD
		for _, text := range []*string{&pair, encodeCode(`"url":` + string(quoted))} {
			settings, err := Choices{Pair: text}.Preview(state.Settings{})
			if err != nil {
				continue
			}
			if again, err := (Choices{}).Preview(settings); err != nil || again.Gateway != settings.Gateway {
				t.Errorf("%q was saved as %q and read as %q, %v", *text, settings.Gateway, again.Gateway, err)
			}
		}
	})
}
