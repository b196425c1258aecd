//go:build unix

package account

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// CheckOwner keeps the program out of a Codex home or state folder that is another
// user's and that it could write to. One that does not exist yet belongs to
// whoever owns the folder above it.
func CheckOwner(dir string) error {
	existing := dir
	var info unix.Stat_t
	for unix.Stat(existing, &info) != nil && existing != filepath.Dir(existing) {
		existing = filepath.Dir(existing)
	}
	owner := int(info.Uid)
	if owner == 0 || owner == os.Geteuid() {
		return nil
	}
	if IsRoot() {
		return fmt.Errorf("%s belongs to %s: as root, Codex would run that user's settings with root's rights and leave files they cannot change; "+
			"run this as %[2]s, or install with --system --user %[2]s", dir, nameOf(owner))
	}
	if writable := unix.Access(dir, unix.W_OK) == nil; !writable {
		return nil
	}
	return fmt.Errorf("%s belongs to %s: files that another account leaves there can stop their Codex from writing; run this as %[2]s", dir, nameOf(owner))
}
