//go:build unix

package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestSettingsThatAreNoRegularFileAreNotOpened(t *testing.T) {
	home := t.TempDir()
	file := filepath.Join(home, "config.toml")
	check(t, syscall.Mkfifo(file, 0o600))
	h := Open(Options{Dir: home})
	if _, err := h.Config(); !errors.Is(err, ErrConfig) || !strings.Contains(err.Error(), "config.toml is not a regular file") {
		t.Errorf("a pipe gave %v", err)
	}
	check(t, os.Remove(file))
	check(t, os.Symlink(os.DevNull, file))
	_, err := h.Config()
	check(t, err)
}
