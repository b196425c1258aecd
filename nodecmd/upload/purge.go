package upload

import (
	"errors"
	"os"
	"path/filepath"
)

// Purge deletes every upload in dir, and dir too if it holds nothing else.
func Purge(dir string) (err error) {
	entries, _ := os.ReadDir(dir) // there is none until the first upload
	for _, entry := range entries {
		if isUpload(entry) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	if info, failed := os.Lstat(dir); failed == nil && info.IsDir() { // a file or a link of that name is the user's
		_ = os.Remove(dir)
	}
	return err
}
