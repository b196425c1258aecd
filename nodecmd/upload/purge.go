package upload

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// Purge deletes every upload in dir, and dir too if it holds nothing else.
func Purge(dir string) (err error) {
	entries, _ := os.ReadDir(dir) // there is none until the first upload
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), folderPrefix) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	_ = os.Remove(dir)
	return err
}
