package rollout

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/semaphore"

	"codex-node/store/rollout/internal/lines"
)

const (
	// maxCached is how many files' indexes are kept: more than anyone reads at once.
	maxCached = 128
	// cacheBudget is how many bytes they may take together, leaving aside the largest:
	// that one costs the most to make again.
	cacheBudget = 16 << 20
	// maxLongReads is how many long passes run at once. Each has buffers of several
	// MiB, and more would only share the same processors.
	maxLongReads = 3
	// shortRead is how many stored bytes a pass may cover without waiting its turn.
	shortRead = 1 << 20
)

// A Cache keeps the indexes of the rollouts that were read last, in memory only.
// It is safe for concurrent use, and holds no file open.
type Cache struct {
	longReads *semaphore.Weighted

	mu      sync.Mutex
	entries map[string]*entry
	uses    int64
}

type entry struct {
	path string

	lastUse, weight int64 // guarded by Cache.mu

	turn  *semaphore.Weighted // a lock whose waiters can give up
	index *index
}

// NewCache returns an empty Cache.
func NewCache() *Cache {
	return &Cache{
		longReads: semaphore.NewWeighted(maxLongReads),
		entries:   make(map[string]*entry),
	}
}

// Open returns the history that the rollout at path holds now. If ctx ends first,
// the work stops, and the next call goes on from there.
func (c *Cache) Open(ctx context.Context, path string) (*History, error) {
	e := c.entry(lines.PlainName(path))
	if err := e.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer e.turn.Release(1)
	defer c.weigh(e)

	// Opening under the lock means that the index never sees an older size after a newer.
	file, err := lines.Open(path)
	if err != nil {
		e.index = nil
		return nil, err
	}
	if err := c.refresh(ctx, e, file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &History{snapshot: e.index.snapshot, cache: c, file: file}, nil
}

func (c *Cache) refresh(ctx context.Context, e *entry, file *lines.File) error {
	x := e.index
	if x != nil {
		switch change := x.version.compare(file); {
		case change == same && x.snapshot != nil:
			return nil
		case change != replaced && x.refused:
			return ErrTooLarge
		case change == replaced || change == grown && !x.canGrow(file):
			x = nil
		}
	}
	// Should the pass panic, it leaves no half-changed index behind.
	e.index = nil
	if x == nil {
		var err error
		if x, err = newIndex(ctx, file); err != nil {
			return err
		}
	}
	err := c.inTurn(ctx, file.Info.Size()-x.storedRead(file), func() error { return x.extend(ctx, file) })
	if errors.Is(err, ErrTooLarge) {
		x = &index{version: x.version, refused: true}
	}
	e.index = x
	return err
}

// inTurn runs a pass over size stored bytes, first waiting if too many long ones run.
func (c *Cache) inTurn(ctx context.Context, size int64, pass func() error) error {
	if size > shortRead {
		if err := c.longReads.Acquire(ctx, 1); err != nil {
			return err
		}
		defer c.longReads.Release(1)
	}
	return pass()
}

func (c *Cache) entry(path string) *entry {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[path]
	if e == nil {
		e = &entry{path: path, turn: semaphore.NewWeighted(1)}
		c.entries[path] = e
	}
	c.uses++
	e.lastUse = c.uses
	return e
}

// weigh notes the size of an entry that has just been used, and drops the entries
// that were used longest ago until the rest are within the limits.
func (c *Cache) weigh(used *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.uses++
	used.lastUse, used.weight = c.uses, 0
	if used.index != nil {
		used.weight = used.index.weight + used.index.keptWeight
	}
	c.entries[used.path] = used // other reads may have pushed it out during a long pass
	for {
		var total, largest int64
		oldest := used
		for _, e := range c.entries {
			total, largest = total+e.weight, max(largest, e.weight)
			if e.lastUse < oldest.lastUse {
				oldest = e
			}
		}
		if total-largest <= cacheBudget && len(c.entries) <= maxCached {
			return
		}
		delete(c.entries, oldest.path)
	}
}
