package live

import (
	"bytes"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// clockTick is the unit of times in /proc, on every architecture.
const clockTick = 10 * time.Millisecond

// lockTable is /proc/locks. It is read only when a lock file exists, since the
// kernel takes some milliseconds to hand it out.
type lockTable struct {
	byInode map[uint64][]flock
}

type flock struct {
	pid    int
	device uint64
}

func (t *lockTable) holder(_ string, info fs.FileInfo) (pid int, held bool) {
	if t.byInode == nil {
		t.byInode = parseLocks(readLocks())
	}
	stat := info.Sys().(*syscall.Stat_t)
	for _, lock := range t.byInode[stat.Ino] {
		// On btrfs and overlayfs, stat and /proc/locks name different devices.
		if lock.device == stat.Dev || hasOpen(lock.pid, info) {
			return lock.pid, true
		}
	}
	return 0, false
}

// readLocks returns /proc/locks, perhaps with lines repeated. Each read gives
// at most a page and goes on by line number, so a lock that ends between two
// reads hides another. SQLite's end all the time, so a longer table is
// read again, with the breaks in other places.
func readLocks() string {
	const passes, longestLine = 3, 256
	var table []byte
	page := make([]byte, os.Getpagesize())
	for pass := range passes {
		file, err := os.Open("/proc/locks")
		if err != nil {
			break // without /proc there is no sign
		}
		for part := page[pass*len(page)/passes:]; ; part = page {
			n, _ := file.Read(part)
			if table = append(table, part[:n]...); n == 0 {
				break
			}
		}
		_ = file.Close() // it was only read
		if len(table) < len(page)-longestLine {
			break
		}
	}
	return string(table)
}

// parseLocks returns the exclusive flocks that are held, and not waited for.
func parseLocks(table string) map[uint64][]flock {
	locks := map[uint64][]flock{}
	for line := range strings.Lines(table) {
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

func hasOpen(pid int, file fs.FileInfo) bool {
	for link, target := range descriptors(pid) {
		if filepath.Base(target) == file.Name() {
			if info, err := os.Stat(link); err == nil && os.SameFile(info, file) {
				return true
			}
		}
	}
	return false
}

func findWriters(dir string) map[string]Holder {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil
	}
	found := map[string]Holder{}
	for _, name := range names("/proc") {
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		for link, target := range descriptors(pid) {
			if strings.HasPrefix(target, dir+"/") && writable(link) {
				found[target] = Holder{PID: pid, Since: startTime(pid)}
			}
		}
	}
	return found
}

// writable reads a descriptor's mode, which /proc shows as its link's permissions.
func writable(link string) bool {
	info, err := os.Lstat(link)
	return err == nil && info.Mode()&0o200 != 0
}

// descriptors yields the link and target of each, unless the process is another user's.
func descriptors(pid int) iter.Seq2[string, string] {
	return func(yield func(link, target string) bool) {
		dir := "/proc/" + strconv.Itoa(pid) + "/fd/"
		for _, fd := range names(dir) {
			if target, err := os.Readlink(dir + fd); err == nil && !yield(dir+fd, target) {
				return
			}
		}
	}
}

func names(path string) []string {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0) // a process may end meanwhile
	return names
}

// startTime errs early by under a tick, and is zero when the process is gone.
func startTime(pid int) time.Time {
	const startField = 19 // counted from the one after the name, which may hold spaces
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	now := time.Now()
	var uptime unix.Timespec
	if len(fields) <= startField || unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) != nil {
		return time.Time{}
	}
	ticks, _ := strconv.ParseInt(string(fields[startField]), 10, 64)
	return now.Add(time.Duration(ticks)*clockTick - time.Duration(uptime.Nano()))
}
