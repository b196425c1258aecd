package live

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// lockTable is /proc/locks. It is read only when a lock file exists, since the
// kernel takes some milliseconds to hand it out.
type lockTable struct {
	proc    fs.FS
	byInode map[uint64][]flock
}

type flock struct {
	pid    int
	device uint64
}

func (t *lockTable) holder(_ string, info fs.FileInfo) (pid int, held bool) {
	if t.byInode == nil {
		t.byInode = parseLocks(readLocks(t.proc))
	}
	stat := info.Sys().(*syscall.Stat_t)
	for _, lock := range t.byInode[stat.Ino] {
		// On btrfs and overlayfs, stat and /proc/locks name different devices.
		if lock.device == stat.Dev || hasOpen(t.proc, lock.pid, info) {
			return lock.pid, true
		}
	}
	return 0, false
}

// readLocks returns /proc/locks, perhaps with lines repeated. The kernel gives at
// most a page to each read, and starts the next by line number, so a lock that is
// released between two reads makes it skip a line. SQLite releases locks all the
// time. A table of more than a page is therefore read several times, with the
// breaks in different places.
func readLocks(proc fs.FS) string {
	const passes, longestLine = 3, 256
	page := os.Getpagesize()
	var table []byte
	for pass := range passes {
		table = append(table, readInPages(proc, "locks", page-pass*page/passes)...)
		if len(table) < page-longestLine {
			break
		}
	}
	return string(table)
}

// readInPages reads a file with a first read of the given size, and whole pages after.
func readInPages(proc fs.FS, name string, first int) (content []byte) {
	file, err := proc.Open(name)
	if err != nil {
		return nil // without /proc, no lock can be seen
	}
	defer file.Close()
	buf := make([]byte, os.Getpagesize())
	for size := first; ; size = len(buf) {
		n, _ := file.Read(buf[:size])
		if n == 0 {
			return content
		}
		content = append(content, buf[:n]...)
	}
}

// parseLocks returns the exclusive flocks that are held, and not waited for.
func parseLocks(table string) map[uint64][]flock {
	locks := map[uint64][]flock{}
	for line := range strings.Lines(table) {
		if !strings.Contains(line, "FLOCK") {
			continue // most lines are SQLite's, and this spares taking them apart
		}
		fields := strings.Fields(line)
		if len(fields) < 6 || fields[1] != "FLOCK" || fields[3] != "WRITE" {
			continue
		}
		var pid int
		var major, minor uint32
		var inode uint64
		if _, err := fmt.Sscanf(fields[4]+" "+fields[5], "%d %x:%x:%d", &pid, &major, &minor, &inode); err == nil {
			locks[inode] = append(locks[inode], flock{pid, unix.Mkdev(major, minor)})
		}
	}
	return locks
}

func hasOpen(proc fs.FS, pid int, file fs.FileInfo) bool {
	for link, target := range descriptors(proc, pid) {
		if filepath.Base(target) != file.Name() {
			continue
		}
		if info, err := fs.Stat(proc, link); err == nil && os.SameFile(info, file) {
			return true
		}
	}
	return false
}
