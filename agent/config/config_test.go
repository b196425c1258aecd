package config

import (
	"strings"
	"testing"

	"codex-node/agent/state"
)

func TestPlaintextForOneRunIsNotSaved(t *testing.T) {
	folder, err := state.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	choices := Choices{Host: new("gateway.invalid"), PlaintextThisRun: true}
	if _, err := Configure(t.Context(), folder, choices, Secrets{}); err != nil {
		t.Fatal(err)
	}
	if err := Gateways(&folder.Saved)[0].Check(); err != nil {
		t.Errorf("this run: %v", err)
	}
	saved, err := state.Read(folder.Path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := (Choices{}).Check(folder.Path, saved.Settings); err == nil || !strings.Contains(err.Error(), "not encrypted") {
		t.Errorf("the next run: %v", err)
	}
}

func TestABadSavedSettingIsNamedUnlessAFlagReplacesIt(t *testing.T) {
	for _, c := range []struct {
		key   string
		saved state.Settings
		flags Choices
	}{
		{"commands", state.Settings{Commands: []string{"terminal.uplod"}}, Choices{Commands: &[]string{"terminal.upload"}}},
		{"commands", state.Settings{Commands: []string{}}, Choices{AllCommands: new(false)}},
		{"keepDetachedSeconds", state.Settings{KeepDetachedSeconds: new(-1.0)}, Choices{KeepDetached: new(state.DefaultKeepDetached)}},
		{"notifyAfterSeconds", state.Settings{NotifyAfterSeconds: new(1e30)}, Choices{NotifyAfter: new(state.DefaultNotifyAfter)}},
		{"relay", state.Settings{Relay: "relay.example:18790"}, Choices{Relay: new("relay://a:1/" + testPin)}},
		{"tlsFingerprint", state.Settings{Gateway: "wss://a:1", Fingerprint: "abc"}, Choices{Fingerprint: &testPin}},
		{"gateway", state.Settings{Gateway: "gateway.example:443"}, Choices{Pair: encodeCode(`"url":"wss://a"`)}},
	} {
		_, err := Choices{DisplayName: new("desk")}.Check("dir", c.saved)
		if err == nil || !strings.Contains(err.Error(), `settings.json has a bad "`+c.key+`"`) {
			t.Errorf("%s: got %v", c.key, err)
		}
		if _, err := c.flags.Check("dir", c.saved); err != nil {
			t.Errorf("%s, replaced: %v", c.key, err)
		}
	}
}
