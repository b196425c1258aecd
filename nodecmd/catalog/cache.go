package catalog

import (
	"context"
	"slices"
	"sort"
	"sync"

	"codex-node/store"
)

// maxCacheBytes holds about 70,000 threads with short titles. Those beyond it
// are read from the database each time. Threads without a row, which the store
// holds anyway, count against it.
const maxCacheBytes = 24 << 20

// rowCache keeps the stretches of the list that requests have read, for as long
// as the home stays at one revision. Nothing is read ahead, so while Codex keeps
// committing a page costs one query.
type rowCache struct {
	mu        sync.Mutex
	revision  store.Revision
	stretches []*stretch // by start
	bytes     int
}

// stretch is every candidate after start, up to and including last. It is never changed.
type stretch struct {
	start, last store.Position
	final       bool // nothing follows, and last is unset
	entries     []entry
}

// after returns the entries after a position, from a stretch that was kept or
// else from a new one of about n.
func (c *rowCache) after(ctx context.Context, list *store.List, position store.Position, n int) (*stretch, []entry, error) {
	if s := c.find(list.Revision(), position); s != nil {
		if s.start == position {
			return s, s.entries, nil
		}
		skip := sort.Search(len(s.entries), func(i int) bool { return s.entries[i].Compare(position) > 0 })
		return s, s.entries[skip:], nil
	}
	s, size := &stretch{start: position, entries: make([]entry, 0, n)}, 0
	last, more, err := list.Read(ctx, position, n, func(t *store.Thread) {
		e := newEntry(t)
		s.entries, size = append(s.entries, e), size+entryBytes+2*len(e.title)
	})
	if err != nil {
		return nil, nil, err
	}
	s.last, s.final = last, !more
	c.keep(list, s, size+(cap(s.entries)-len(s.entries)+1)*entryBytes)
	return s, s.entries, nil
}

func (c *rowCache) find(revision store.Revision, position store.Position) *stretch {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.revision != revision {
		c.revision, c.stretches, c.bytes = revision, nil, 0
	}
	if at := c.firstAfter(position) - 1; at >= 0 {
		if s := c.stretches[at]; s.final || position.Compare(s.last) < 0 {
			return s
		}
	}
	return nil
}

func (c *rowCache) keep(list *store.List, s *stretch, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.revision == list.Revision() && list.HeldBytes()+c.bytes+size <= maxCacheBytes {
		c.stretches = slices.Insert(c.stretches, c.firstAfter(s.start), s)
		c.bytes += size
	}
}

func (c *rowCache) firstAfter(position store.Position) int {
	return sort.Search(len(c.stretches), func(i int) bool { return c.stretches[i].start.Compare(position) > 0 })
}
