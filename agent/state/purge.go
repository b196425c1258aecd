package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Purge deletes the identity, the settings and the credentials, damaged or not,
// and nothing else in the folder. It fails with ErrLocked while a node runs there.
func Purge(dir string) error {
	f := &Folder{Path: dir, lock: flock.New(filepath.Join(dir, lockFile))}
	switch locked, err := f.lock.TryLock(); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return fmt.Errorf("locking the state folder: %w", err)
	case !locked:
		return fmt.Errorf("%s: %w; stop it first", dir, ErrLocked)
	}
	err := f.tidy()
	// The identity goes last: credentials without one would count as damage.
	for _, name := range []string{credentialsFile, settingsFile, identityFile} {
		if failed := os.Remove(filepath.Join(dir, name)); failed != nil && !errors.Is(failed, fs.ErrNotExist) {
			err = failed
			break
		}
	}
	return errors.Join(err, f.Close(), os.Remove(f.lock.Path()))
}
