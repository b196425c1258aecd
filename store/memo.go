package store

import (
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"sync"

	"codex-node/store/stamp"
)

// maxMemos is how many facts a memo holds before it starts over: twice the
// largest homes seen, in a few MiB.
const maxMemos = 200_000

// memo remembers facts about files that are slow to find out. It keeps a hash
// in place of each key, which is several times smaller.
type memo[V any] struct {
	mu    sync.Mutex
	seed  maphash.Seed
	facts map[uint64]V
}

func (m *memo[V]) get(key string) (value V, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.facts != nil {
		value, ok = m.facts[maphash.String(m.seed, key)]
	}
	return value, ok
}

func (m *memo[V]) put(key string, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.facts == nil || len(m.facts) >= maxMemos {
		m.seed, m.facts = maphash.MakeSeed(), map[uint64]V{}
	}
	m.facts[maphash.String(m.seed, key)] = value
}

// parsedFile holds what a small file says, and reads it again after a change.
// A missing file says the zero value.
type parsedFile[T any] struct {
	path  string
	parse func(io.Reader) (T, error)

	mu      sync.Mutex
	stamp   stamp.Stamp
	version uint64
	parsed  bool
	value   T
}

// refresh returns a number that changes whenever the file may have.
func (f *parsedFile[T]) refresh() uint64 {
	now := stamp.Of(f.path)
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.stamp.Holds(now) {
		f.stamp, f.parsed = now, false
		f.version++
	}
	return f.version
}

// get returns the content as of the last refresh, or later.
func (f *parsedFile[T]) get() (T, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.parsed {
		return f.value, nil
	}
	var value T
	file, err := os.Open(f.path)
	if err == nil {
		defer file.Close()
		value, err = f.parse(file)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	f.value, f.parsed = value, err == nil
	return value, err
}
