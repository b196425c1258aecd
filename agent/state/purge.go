package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Purge deletes the identity, the settings and the credentials, and nothing else
// in the folder. It fails with ErrLocked while a node runs there.
func Purge(dir string) error {
	f, err := lockFolder(dir, "stop it first")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	err = removeFiles(dir)
	return errors.Join(err, f.Close(), os.Remove(f.lock.Path()))
}

func removeFiles(dir string) error {
	if err := checkOurs(dir); err != nil {
		return err
	}
	// The identity goes last: credentials without one would count as damage.
	for _, name := range []string{temporaryFile, credentialsFile, settingsFile, identityFile} {
		err := os.Remove(filepath.Join(dir, name))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// checkOurs tells damaged state from another program's files of the same names,
// as under a mistyped --state-dir: at least one of ours must still be readable.
func checkOurs(dir string) error {
	hasIdentity, badIdentity := load(filepath.Join(dir, identityFile), new(Identity))
	hasSettings, badSettings := loadSettings(filepath.Join(dir, settingsFile), new(Settings))
	hasKeyring, badKeyring := load(filepath.Join(dir, credentialsFile), new(keyring))
	switch {
	case hasIdentity && badIdentity == nil:
	case hasSettings && badSettings == nil:
	case hasKeyring && badKeyring == nil:
	case errors.Join(badIdentity, badSettings, badKeyring) != nil:
		return fmt.Errorf("nothing in %s reads as this codex-node's state, so its files were left; check --state-dir, or delete them yourself", dir)
	}
	return nil
}
