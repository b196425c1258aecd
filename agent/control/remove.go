package control

import (
	"os"
	"path/filepath"
)

// Remove deletes what Listen left in a state folder. Either part may be absent,
// and a folder that holds anything else stays.
func Remove(stateDir string) {
	dir := filepath.Join(stateDir, socketDir)
	_ = os.Remove(filepath.Join(dir, socketName))
	if info, err := os.Lstat(dir); err == nil && info.IsDir() { // a file or a link of that name is the user's
		_ = os.Remove(dir)
	}
}
