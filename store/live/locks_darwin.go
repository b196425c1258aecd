package live

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// lockTable asks the kernel about each file. Unlike Linux, macOS keeps flock
// and fcntl locks in one list, so F_GETLK sees both, and takes none.
type lockTable struct{ proc fs.FS }

func (lockTable) holder(path string, _ fs.FileInfo) (pid int, held bool) {
	file, err := os.Open(path)
	if err != nil {
		return 0, false
	}
	defer file.Close()
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	if unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock) != nil {
		return 0, false
	}
	return max(int(lock.Pid), 0), lock.Type != unix.F_UNLCK
}

// FindWriters finds none, since other processes' descriptors need cgo here.
func FindWriters(fs.FS, string, *Locks) map[string]Holder { return nil }
