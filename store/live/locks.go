// Package live finds out which process has a thread open, without taking a lock:
// even a shared one, held for a moment, would make a Codex that is resuming fail.
package live

import (
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const lockSuffix = ".lock"

// Proc is where Linux describes its processes and locks. Other systems do not use it.
func Proc() fs.FS { return os.DirFS("/proc") }

// Holder is a process that has a thread open.
type Holder struct {
	// PID is zero where the system does not tell.
	PID int
	// Since is a time before which the process did not have the thread.
	Since time.Time
}

// Locks is a snapshot of Codex's folder of lock files, for one goroutine.
type Locks struct {
	dir   string
	files map[string]bool // by thread id
	table lockTable
	held  map[string]Holder // those found so far
}

// OpenLocks notes which lock files there are. A file alone means nothing,
// since a killed Codex leaves it behind.
func OpenLocks(proc fs.FS, dir string) *Locks {
	l := &Locks{dir: dir, table: lockTable{proc: proc}, held: map[string]Holder{}}
	entries, _ := os.ReadDir(dir) // absent until Codex has opened a thread
	l.files = make(map[string]bool, len(entries))
	for _, entry := range entries {
		if id, ok := LockedThread(entry.Name()); ok {
			l.files[id] = true
		}
	}
	return l
}

// Holder returns the process that holds a thread's lock.
func (l *Locks) Holder(threadID string) (Holder, bool) {
	if !l.files[threadID] {
		return Holder{}, false
	}
	if holder, found := l.held[threadID]; found {
		return holder, true
	}
	path := filepath.Join(l.dir, threadID+lockSuffix)
	info, err := os.Stat(path)
	if err != nil {
		return Holder{}, false
	}
	// The file was made when the lock was taken or, if a crash left it, earlier.
	pid, held := l.table.holder(path, info)
	holder := Holder{PID: pid, Since: info.ModTime()}
	if held {
		l.held[threadID] = holder
	}
	return holder, held
}

// All returns the holder of every lock that is held, by thread id.
func (l *Locks) All() map[string]Holder {
	all := map[string]Holder{}
	for id := range l.files {
		if holder, held := l.Holder(id); held {
			all[id] = holder
		}
	}
	return all
}

// Threads returns the id on each lock file, held or not.
func (l *Locks) Threads() iter.Seq[string] { return maps.Keys(l.files) }

// LockedThread returns the id of the thread that a lock file is for.
func LockedThread(path string) (id string, ok bool) {
	id, ok = strings.CutSuffix(filepath.Base(path), lockSuffix)
	return id, ok && !strings.HasPrefix(id, ".")
}
