package live

import (
	"bytes"
	"io/fs"
	"iter"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// clockTick is the unit of times in /proc, on every architecture.
const clockTick = 10 * time.Millisecond

// FindWriters returns the Codex processes that have a file under dir open for
// writing, by the file's name. That is the only sign of a Codex from before the
// locks. It costs one system call for each process that is not Codex. Those
// that hold one of the locks are passed over, since they are of a later Codex.
func FindWriters(proc fs.FS, dir string, locks *Locks) map[string]Holder {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil
	}
	locking := map[int]bool{}
	for _, holder := range locks.All() {
		locking[holder.PID] = true
	}
	found := map[string]Holder{}
	for _, name := range entryNames(proc, ".") {
		pid, err := strconv.Atoi(name)
		if err != nil || locking[pid] || !isCodex(proc, pid) {
			continue
		}
		for link, target := range descriptors(proc, pid) {
			if strings.HasPrefix(target, dir+"/") && isWritable(proc, link) {
				found[path.Base(target)] = Holder{PID: pid, Since: startTime(proc, pid)}
			}
		}
	}
	return found
}

// isCodex goes by the program's file, whatever link it was started through. Besides
// "codex", a release is named like "codex-x86_64-unknown-linux-musl", and Nix runs
// ".codex-wrapped".
func isCodex(proc fs.FS, pid int) bool {
	program, _ := fs.ReadLink(proc, strconv.Itoa(pid)+"/exe") // another user's cannot be read
	return strings.Contains(strings.ToLower(path.Base(program)), "codex")
}

// isWritable reads a descriptor's mode, which /proc shows as its link's permissions.
func isWritable(proc fs.FS, link string) bool {
	info, err := fs.Lstat(proc, link)
	return err == nil && info.Mode()&0o200 != 0
}

// descriptors yields the link and target of each, unless the process is another user's.
func descriptors(proc fs.FS, pid int) iter.Seq2[string, string] {
	return func(yield func(link, target string) bool) {
		dir := strconv.Itoa(pid) + "/fd"
		for _, fd := range entryNames(proc, dir) {
			link := dir + "/" + fd
			target, err := fs.ReadLink(proc, link)
			if err == nil && !yield(link, target) {
				return
			}
		}
	}
}

func entryNames(proc fs.FS, dir string) (names []string) {
	entries, _ := fs.ReadDir(proc, dir) // a process may end meanwhile
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// startTime errs early by under a tick, and is zero when the process is gone.
func startTime(proc fs.FS, pid int) time.Time {
	const startField = 19 // counted from the one after the name, which may hold spaces
	stat, _ := fs.ReadFile(proc, strconv.Itoa(pid)+"/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	now := time.Now()
	var uptime unix.Timespec
	if len(fields) <= startField || unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) != nil {
		return time.Time{}
	}
	ticks, _ := strconv.ParseInt(string(fields[startField]), 10, 64)
	return now.Add(time.Duration(ticks)*clockTick - time.Duration(uptime.Nano()))
}
