package state

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// formatOne returns a copy of a state folder in format 1, which every later version must open.
func formatOne(t *testing.T) string {
	dir := filepath.Join(t.TempDir(), "state")
	if err := os.CopyFS(dir, os.DirFS("testdata/format-1")); err != nil {
		t.Fatal(err)
	}
	return dir
}

func open(t *testing.T, dir string) *Folder {
	t.Helper()
	folder, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { folder.Close() })
	return folder
}

func edit(t *testing.T, path string, change func(string) string) string {
	t.Helper()
	data, _ := os.ReadFile(path)
	changed := change(string(data))
	if err := os.WriteFile(path, []byte(changed), 0o600); err != nil {
		t.Fatal(err)
	}
	return changed
}

func TestFormatOneOpensWhole(t *testing.T) {
	for name, resave := range map[string]func(string) string{
		"as written":   func(s string) string { return s },
		"BOM and CRLF": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	} {
		dir := formatOne(t)
		for _, file := range Files() {
			edit(t, filepath.Join(dir, file), resave)
		}
		folder := open(t, dir)
		settings := Settings{
			Gateway: "wss://gateway.example:443/claw", Alternatives: []string{"wss://gateway.local:18789"}, Fingerprint: strings.Repeat("ab", 32),
			AllowPlaintext: true, DisplayName: "devbox", Commands: []string{"terminal.upload"}, AllCommands: true, ReadOnly: true, KeepDetachedSeconds: new(90.0),
		}
		credentials := Credentials{DeviceToken: "token", AccessClientID: "id", AccessClientSecret: "secret", Approved: []string{"terminal.upload"}}
		if diff := cmp.Diff(settings, folder.Settings) + cmp.Diff(credentials, folder.Credentials()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if folder.Identity.NodeID != "56475aa75463474c0285df5dbf2bcab73da651358839e9b77481b2eab107708c" || folder.Settings.KeepDetached() != 90*time.Second {
			t.Errorf("%s: node %s, keep %s", name, folder.Identity.NodeID, folder.Settings.KeepDetached())
		}
	}
}

func TestCredentialsAreBoundToTheirGateway(t *testing.T) {
	folder, pin := open(t, formatOne(t)), strings.Repeat("cd", 32)
	for _, c := range []struct {
		settings Settings
		want     string
	}{
		{Settings{Gateway: "wss://other.example:443/claw"}, ""},
		{Settings{Gateway: "ws://gateway.example:443/claw"}, ""},
		{Settings{Gateway: "wss://gateway.example:443/claw", Relay: "relay://moved.example:1/" + pin}, "relay token"},
		{Settings{Relay: "relay://moved.example:1/" + strings.Repeat("ef", 32)}, ""},
		{Settings{Gateway: "wss://gateway.example:443/claw"}, "token"},
	} {
		if err := folder.SaveSettings(c.settings); err != nil || folder.Credentials().DeviceToken != c.want {
			t.Errorf("%s: token %q, want %q (%v)", c.settings.Address(), folder.Credentials().DeviceToken, c.want, err)
		}
	}
}

func TestANewFolderIsPrivateLockedAndKept(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "state")
	first := open(t, dir)
	if err := errors.Join(first.SaveSettings(Settings{DisplayName: "desk"}), first.SaveCredentials(Credentials{DeviceToken: "token"})); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(dir); !errors.Is(err, ErrLocked) {
		t.Errorf("a second open: %v", err)
	}
	for _, name := range append(Files(), ".") {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", name, info.Mode(), err)
		}
	}
	first.Close()
	leftover := filepath.Join(dir, temporaryFile)
	edit(t, leftover, func(string) string { return "{" })
	if diff := cmp.Diff(first.Saved, open(t, dir).Saved, cmp.AllowUnexported(Saved{})); diff != "" {
		t.Error(diff)
	}
	if _, err := os.Stat(leftover); err == nil {
		t.Error("an interrupted save was left behind")
	}
}

func TestDamageIsReportedAndLeftAlone(t *testing.T) {
	replace := func(old, by string) func(string) string {
		return func(s string) string { return strings.Replace(s, old, by, 1) }
	}
	for _, c := range []struct {
		file   string
		damage func(string) string
		want   string
	}{
		{identityFile, func(string) string { return "" }, "is damaged"},
		{identityFile, func(s string) string { return s[:len(s)/2] }, "is damaged"},
		{identityFile, replace("AAEC", "BAEC"), "does not match"},
		{identityFile, replace("AAEC", ""), "does not match"},
		{identityFile, replace(`"version": 1`, `"version": 2`), "newer codex-node"},
		{credentialsFile, replace(`"token"`, `["token"]`), "deviceToken"},
		{settingsFile, replace(`"version": 1,`, ""), "no format version"},
		{settingsFile, replace(`"readOnly": true`, `"readOnly": "yes"`), `"readOnly" on line 14`},
		{settingsFile, replace(`"readOnly"`, `"read_only"`), `"read_only" on line 14`},
		{settingsFile, replace(`"version": 1,`, `"later": 0, "version": 2,`), "newer codex-node"},
	} {
		dir := formatOne(t)
		path := filepath.Join(dir, c.file)
		damaged := edit(t, path, c.damage)
		if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v, want %q", c.file, err, c.want)
		}
		if after, _ := os.ReadFile(path); string(after) != damaged {
			t.Errorf("%s was replaced", c.file)
		}
	}
}

func TestALostIdentityIsNotReplacedOncePaired(t *testing.T) {
	dir := formatOne(t)
	os.Remove(filepath.Join(dir, identityFile))
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "is missing") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyOurOwnFilesAreDeleted(t *testing.T) {
	dir := formatOne(t)
	theirs := []string{"credentials.json20270104", "identity.json.bak", "identity.json2", "settings.json1"}
	for _, name := range append([]string{temporaryFile}, theirs...) {
		edit(t, filepath.Join(dir, name), func(string) string { return "a copy" })
	}
	open(t, dir).Close()
	edit(t, filepath.Join(dir, identityFile), func(string) string { return "damaged" })
	if err := Purge(dir); err != nil {
		t.Fatal(err)
	}
	entries, _ := os.ReadDir(dir)
	var left []string
	for _, entry := range entries {
		left = append(left, entry.Name())
	}
	if diff := cmp.Diff(theirs, left); diff != "" {
		t.Error(diff)
	}
}

func TestAnotherProgramsFolderIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, settingsFile)
	edit(t, path, func(string) string { return `{"editor.tabSize": 2}` })
	if err := os.Chmod(path, 0o644); err != nil {
		t.Fatal(err)
	}
	before, _ := os.Stat(path)
	if _, err := Open(dir); err == nil {
		t.Error("it was opened")
	}
	if err := Purge(dir); err == nil || !strings.Contains(err.Error(), "--state-dir") {
		t.Errorf("purging: %v", err)
	}
	if after, err := os.Stat(path); err != nil || after.Mode() != before.Mode() {
		t.Errorf("the file was deleted or changed: %v", err)
	}
}
