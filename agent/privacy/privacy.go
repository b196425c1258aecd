// Package privacy finds out what macOS lets the service use.
//
// A launchd agent is refused the local network and three of the user's folders
// until the user allows them, in a prompt that appears at the Mac on first use.
// Codex in a terminal counts as the service too. Only the service can find out:
// a command in Terminal or over SSH has that program's permissions instead.
package privacy

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/singleflight"
)

// promptDelay is longer than the disk takes, so a read that lasts longer is waiting for the user.
const promptDelay = 500 * time.Millisecond

// LocalNetwork is the name of the one permission that is not a folder's.
const LocalNetwork = "Local Network"

// Answer is what became of the service's attempt to use something.
type Answer string

// A folder's answer is any of the first three.
const (
	Allowed Answer = "allowed"
	Denied  Answer = "denied"
	Asking  Answer = "asking" // the prompt is open at the Mac
	// Unreachable is the local network's only answer. macOS gives the same error
	// while it asks, after a refusal, and for a host that is switched off.
	Unreachable Answer = "unreachable"
)

// Permission is one thing that macOS guards.
type Permission struct {
	Name   string `json:"name"`
	Answer Answer `json:"answer"`
}

// Pending reports whether a prompt may be waiting for the user.
func (p Permission) Pending() bool { return p.Answer == Asking || p.Answer == Unreachable }

// Fix tells the user how to grant the permission. It is empty if they have.
func (p Permission) Fix() string {
	const settings = "System Settings > Privacy & Security > "
	switch p.Answer {
	case Asking:
		return "at the Mac, choose Allow in the prompt about codex-node"
	case Denied:
		return "at the Mac, turn on " + p.Name + " for codex-node in " + settings + "Files & Folders"
	case Unreachable:
		return "at the Mac, choose Allow if it asks, or else turn on codex-node in " + settings + LocalNetwork
	default:
		return ""
	}
}

// Checker tries what macOS guards. It is safe for concurrent use.
type Checker struct {
	folders []string
	read    func(folder string) error
	reads   singleflight.Group
}

// New returns a checker for the service of the user with that home. A service that
// starts no Codex has no use for the folders, and is not made to ask for them.
func New(home string, startsCodex bool) *Checker {
	c := &Checker{read: readFolder}
	if startsCodex {
		for _, name := range []string{"Documents", "Desktop", "Downloads"} {
			c.folders = append(c.folders, filepath.Join(home, name))
		}
	}
	return c
}

// Check reads each folder, which brings up its prompt if the user has not been asked
// yet. The local network's prompt is brought up by the node's own dial, and dialError
// is why that fails, if it does.
func (c *Checker) Check(dialError string) []Permission {
	var permissions []Permission
	if strings.Contains(dialError, syscall.EHOSTUNREACH.Error()) {
		permissions = append(permissions, Permission{LocalNetwork, Unreachable})
	}
	for _, folder := range c.folders {
		if answer, known := c.try(folder); known {
			permissions = append(permissions, Permission{filepath.Base(folder), answer})
		}
	}
	return permissions
}

// try leaves a read that waits for the user running, since it cannot be interrupted.
// Later tries join that read, so there is never more than one for a folder.
func (c *Checker) try(folder string) (answer Answer, known bool) {
	done := c.reads.DoChan(folder, func() (any, error) { return nil, c.read(folder) })
	select {
	case <-time.After(promptDelay):
		return Asking, true
	case result := <-done:
		if errors.Is(result.Err, fs.ErrPermission) {
			return Denied, true
		}
		return Allowed, result.Err == nil
	}
}

// readFolder does as little as brings up the prompt.
func readFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	_, err = folder.Readdirnames(1)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
