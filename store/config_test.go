package store

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The order is that of Codex 0.177.4, which the real-program tests check.
func TestEachSettingOverridesThoseBeforeIt(t *testing.T) {
	user, home, system := t.TempDir(), t.TempDir(), t.TempDir()
	t.Setenv("HOME", user)
	t.Setenv("USERPROFILE", user)
	managed := system
	if runtime.GOOS == "windows" {
		managed = home
	}
	h := Open(Options{Dir: home, SystemDir: system, SQLiteHome: " ~/from the variable\n"})
	want := func(dir, chosenBy string) {
		t.Helper()
		config, err := h.Config()
		check(t, err)
		if config.DatabaseDir != dir || !strings.HasSuffix(config.ChosenBy, chosenBy) {
			t.Errorf("got %+v, want %s from %s", config, dir, chosenBy)
		}
	}
	want(filepath.Join(user, "from the variable"), "CODEX_SQLITE_HOME")
	for _, file := range []string{
		filepath.Join(system, "config.toml"), filepath.Join(home, "config.toml"),
		filepath.Join(managed, "managed_config.toml"), filepath.Join(system, "requirements.toml"),
	} {
		name := filepath.Base(file)
		check(t, os.WriteFile(file, []byte("\ufeffsqlite_home = '~/"+name+"'\r\n"), 0o600))
		want(filepath.Join(user, name), name)
		check(t, os.WriteFile(file, []byte("sqlite_home = 'beside-"+name+"/'"), 0o600))
		want(filepath.Join(filepath.Dir(file), "beside-"+name), name)
	}
}

func TestSettingsThatCannotBeReadAreNamed(t *testing.T) {
	system := t.TempDir()
	file := filepath.Join(system, "requirements.toml")
	check(t, os.WriteFile(file, []byte("sqlite_home = "), 0o600))
	_, err := Open(Options{Dir: t.TempDir(), SystemDir: system}).Config()
	if !errors.Is(err, ErrConfig) || !strings.Contains(err.Error(), file) {
		t.Errorf("got %v", err)
	}
}
