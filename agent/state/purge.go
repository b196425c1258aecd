package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Purge deletes the identity, the settings and the credentials, damaged or not,
// and nothing else in the folder. It fails with ErrLocked while a node runs there.
func Purge(dir string) error {
	f, err := lockFolder(dir, "stop it first")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	err = f.tidy()
	// The identity goes last: credentials without one would count as damage.
	for _, name := range []string{credentialsFile, settingsFile, identityFile} {
		if failed := os.Remove(filepath.Join(dir, name)); failed != nil && !errors.Is(failed, fs.ErrNotExist) {
			err = failed
			break
		}
	}
	return errors.Join(err, f.Close(), os.Remove(f.lock.Path()))
}
