// Package control lets the user's own commands reach a running node, over a
// socket in the state folder that only its owner can open.
//
// A connection carries a yamux session, and each stream one request. A stream is
// a series of frames: a kind byte, a 4-byte big-endian length, and the body.
package control

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"

	"github.com/hashicorp/yamux"
)

const (
	// socketDir is owner-only. Not every system honours the mode of a socket itself.
	socketDir  = "run"
	socketName = "control.sock"
	// maxSocketPath is the shortest limit among the systems.
	maxSocketPath = 103
)

// ErrNotRunning means that no node is running on the state folder.
var ErrNotRunning = errors.New("codex-node is not running")

// atSocket calls use with an address of the socket. On Linux, a path that is too long for
// an address is reached through a descriptor of its folder.
func atSocket(stateDir string, use func(address string) error) error {
	dir := filepath.Join(stateDir, socketDir)
	path := filepath.Join(dir, socketName)
	if len(path) <= maxSocketPath {
		return use(path)
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if runtime.GOOS != "linux" {
		return fmt.Errorf("%s is too long a path for a socket; choose a shorter --state-dir", path)
	}
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), socketName))
}

// Listen opens the socket. The caller holds the state folder's lock, so one that
// is already there was left by a crash.
func Listen(stateDir string) (listener *net.UnixListener, err error) {
	dir := filepath.Join(stateDir, socketDir)
	path := filepath.Join(dir, socketName)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.Chmod(dir, 0o700); err != nil {
		return nil, err
	}
	_ = os.Remove(path) // if it is still there, listening fails
	err = atSocket(stateDir, func(address string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address})
		if err != nil {
			return err
		}
		listener.SetUnlinkOnClose(address == path)
		_ = os.Chmod(path, 0o600) // the folder's mode already keeps others out
		return nil
	})
	return listener, err
}

func sessionConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.EnableKeepAlive = false // a local peer cannot vanish unnoticed, but it can be suspended
	config.LogOutput = io.Discard
	return config
}

// Remove deletes what Listen left in a state folder. Either part may be absent,
// and a folder that holds anything else stays.
func Remove(stateDir string) {
	dir := filepath.Join(stateDir, socketDir)
	_ = os.Remove(filepath.Join(dir, socketName))
	if info, err := os.Lstat(dir); err == nil && info.IsDir() { // a file or a link of that name is the user's
		_ = os.Remove(dir)
	}
}
