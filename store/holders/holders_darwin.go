package holders

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// lockTable asks the kernel about each file. Unlike Linux, macOS keeps flock
// and fcntl locks in one list, so F_GETLK sees both, and takes none.
type lockTable struct{}

func (lockTable) holder(path string, _ fs.FileInfo) (Holder, bool) {
	file, err := os.Open(path)
	if err != nil {
		return Holder{}, false
	}
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	if unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock) != nil {
		return Holder{}, false
	}
	return Holder{PID: max(int(lock.Pid), 0)}, lock.Type != unix.F_UNLCK
}

// findWriters finds none, since other processes' descriptors need cgo here.
func findWriters(string) map[string]Holder { return nil }
