// Package live finds out which process has a thread open, by looking only.
// Even a shared trial lock would make a Codex that is resuming fail.
package live

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const lockSuffix = ".lock"

// Holder is a process that has a thread open.
type Holder struct {
	// PID is zero where the system does not tell.
	PID int
	// Since is a time before which the process did not have the thread.
	Since time.Time
}

// Locks is one look at Codex's folder of lock files, for one goroutine.
type Locks struct {
	dir   string
	files map[string]bool // by thread id
	table lockTable
}

// OpenLocks notes which lock files there are. A file alone means nothing,
// since a killed Codex leaves it behind.
func OpenLocks(dir string) *Locks {
	l := &Locks{dir: dir}
	entries, _ := os.ReadDir(dir) // absent until Codex has opened a thread
	l.files = make(map[string]bool, len(entries))
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), lockSuffix); ok && !strings.HasPrefix(id, ".") {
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
	path := filepath.Join(l.dir, threadID+lockSuffix)
	info, err := os.Stat(path)
	if err != nil {
		return Holder{}, false
	}
	// Codex renews the file's time whenever it takes the lock.
	pid, held := l.table.holder(path, info)
	return Holder{PID: pid, Since: info.ModTime()}, held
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

// Writers finds the processes that are appending to files under a folder: the
// only sign of a Codex from before the locks. It is safe for concurrent use.
type Writers struct {
	dir string

	mu      sync.Mutex
	found   map[string]Holder
	foundAt time.Time
}

// NewWriters does not look yet.
func NewWriters(dir string) *Writers { return &Writers{dir: dir} }

// Find returns the writers by path, as seen at most maxAge ago. Do not change the map.
func (w *Writers) Find(maxAge time.Duration) map[string]Holder {
	oldest := time.Now().Add(-maxAge)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.foundAt.Before(oldest) {
		w.foundAt = time.Now()
		w.found = findWriters(w.dir)
	}
	return w.found
}
