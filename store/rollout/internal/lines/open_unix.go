//go:build !windows

package lines

import (
	"os"
	"syscall"
)

// openShared opens a file for reading, and does not wait if it is a named pipe.
func openShared(name string) (*os.File, error) {
	return os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) //nolint:gosec // reading the caller's path is the job
}
