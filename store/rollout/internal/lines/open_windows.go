package lines

import (
	"os"
	"path/filepath"
)

// openShared opens a file for reading. Unlike os.Open, os.OpenInRoot lets Codex
// move or delete it meanwhile, as archiving and compression do.
func openShared(name string) (*os.File, error) {
	return os.OpenInRoot(filepath.Dir(name), filepath.Base(name))
}
