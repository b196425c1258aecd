package control

import (
	"os"
	"path/filepath"
)

// Remove deletes what Listen left in a state folder. Either part may be absent,
// and a folder that holds anything else stays.
func Remove(stateDir string) {
	_ = os.Remove(filepath.Join(stateDir, socketDir, socketName))
	_ = os.Remove(filepath.Join(stateDir, socketDir))
}
