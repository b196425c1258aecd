package control

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestOnlyAMissingListenerMeansNotRunning(t *testing.T) {
	dir := t.TempDir()
	wantNotRunning := func(when string, want bool) {
		t.Helper()
		if _, err := Status(t.Context(), dir); err == nil || errors.Is(err, ErrNotRunning) != want {
			t.Errorf("%s: %v", when, err)
		}
	}
	wantNotRunning("before any start", true)

	listener, err := Listen(dir)
	if err != nil {
		t.Skip(err) // the temporary folder's path can be too long for a socket
	}
	listener.SetUnlinkOnClose(false)
	listener.Close()
	wantNotRunning("after a crash", true)

	if runtime.GOOS == "windows" {
		return // a link needs a privilege there
	}
	socket := filepath.Join(dir, socketDir, socketName)
	if err := errors.Join(os.Remove(socket), os.Symlink(socket, socket)); err != nil {
		t.Fatal(err)
	}
	wantNotRunning("with a loop of links", false)
}

func TestRemoveLeavesAFileNamedLikeOurFolder(t *testing.T) {
	dir := t.TempDir()
	script := filepath.Join(dir, socketDir)
	if err := os.WriteFile(script, []byte("#!/bin/sh\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	before, _ := os.Stat(script)
	if _, err := Listen(dir); err == nil {
		t.Error("listening under a file")
	}
	Remove(dir)
	if after, err := os.Stat(script); err != nil || after.Mode() != before.Mode() {
		t.Errorf("the user's file was deleted or changed: %v", err)
	}
}
