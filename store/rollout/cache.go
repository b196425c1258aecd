package rollout

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"codex-node/store/rollout/internal/lines"
)

const (
	// maxCached is how many files' indexes are kept: more than anyone reads at once.
	maxCached = 128
	// maxCacheMemory is how many bytes they may take together, leaving aside the
	// largest, which costs the most to make again.
	maxCacheMemory = 16 << 20
	// idleTimeout is how long an index is kept after its last use. Making it again
	// takes about a tenth of a second for each GiB.
	idleTimeout = time.Minute
)

// A Cache keeps the indexes of the rollouts that were read lately, in memory only.
// It is safe for concurrent use, and holds no file open.
type Cache struct {
	// NoPages is for a caller that reads items only with [ReadEach]. A compressed file's last
	// records, which take megabytes, are then not kept for a first page.
	NoPages bool

	mu      sync.Mutex
	entries map[string]*cacheEntry // by the file's plain name
	uses    int64
}

type cacheEntry struct {
	path string

	// These are guarded by Cache.mu.
	lastUse int64 // a value of Cache.uses
	memory  int64 // bytes
	expiry  *time.Timer

	lock  *semaphore.Weighted // a mutex whose waiters can be cancelled
	index *index
}

// NewCache returns an empty Cache.
func NewCache() *Cache {
	return &Cache{entries: make(map[string]*cacheEntry)}
}

// Open returns a Reader of what the rollout at path holds now. If ctx ends first,
// the work stops, and the next call goes on from there.
func (c *Cache) Open(ctx context.Context, path string) (*Reader, error) {
	return c.OpenRecent(ctx, path, math.MaxInt64)
}

// OpenRecent is like Open, but may give only the turns within the file's last
// recentBytes, so that a huge thread opens at once: see [Reader.Partial]. That takes
// a plain, paginated rollout. A legacy item's id depends on every record before it.
func (c *Cache) OpenRecent(ctx context.Context, path string, recentBytes int64) (*Reader, error) {
	e := c.entry(lines.PlainName(path))
	if err := e.lock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer e.lock.Release(1)
	defer c.keep(e)

	// Opening under the lock means that the index never sees an older size after a newer.
	file, err := lines.Open(path)
	if err != nil {
		e.index = nil
		return nil, err
	}
	// Leaving out only a small part saves little, and costs a second pass if that part is needed.
	start := file.Info.Size() - recentBytes
	if start < recentBytes/2 {
		start = 0
	}
	if err := e.update(ctx, file, start, !c.NoPages); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Reader{snapshot: e.index.snapshot, file: file, text: file.Text(ctx)}, nil
}

// update brings the entry's index up to the end of the file. The index may leave
// out what comes before the offset start.
func (e *cacheEntry) update(ctx context.Context, file *lines.File, start int64, keepRecent bool) error {
	x := e.index
	e.index = nil // so that a panic leaves no half-changed index behind
	var err error
	if x == nil || x.start > start || !x.validFor(file) {
		x, err = newIndex(ctx, file, start)
		if err != nil {
			return err
		}
	}
	if x.tooLarge {
		err = ErrTooLarge
	} else if x.snapshot == nil || x.source.size < file.Info.Size() {
		err = x.extend(ctx, file, keepRecent)
	}
	if errors.Is(err, ErrTooLarge) {
		x = &index{source: x.source, tooLarge: true}
	}
	e.index = x
	return err
}

func (c *Cache) entry(path string) *cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[path]
	if e == nil {
		e = &cacheEntry{path: path, lock: semaphore.NewWeighted(1)}
		e.expiry = time.AfterFunc(idleTimeout, func() { c.expire(path) }) // holds no index alive
		c.entries[path] = e
	}
	c.touch(e)
	return e
}

func (c *Cache) touch(e *cacheEntry) {
	c.uses++
	e.lastUse = c.uses
	e.expiry.Reset(idleTimeout)
}

// keep notes the size of an entry that has just been used, and drops the entries
// that were used longest ago until the rest are within the limits.
func (c *Cache) keep(used *cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// During a long pass the entry may have been dropped, and even replaced.
	if other := c.entries[used.path]; other != nil {
		c.drop(other)
	}
	c.entries[used.path] = used
	c.touch(used)
	used.memory = 0
	if used.index != nil {
		used.memory = used.index.memory
	}
	for {
		var total int64
		largest := used
		for _, e := range c.entries {
			total += e.memory
			if e.memory > largest.memory {
				largest = e
			}
		}
		switch {
		case total-largest.memory > maxCacheMemory:
			c.drop(c.oldest(nil))
		case len(c.entries) > maxCached:
			// A page of a huge file can take seconds, in which many small ones may be read.
			c.drop(c.oldest(largest))
		default:
			return
		}
	}
}

// oldest returns the entry that was used longest ago, other than spared, which may be nil.
func (c *Cache) oldest(spared *cacheEntry) (oldest *cacheEntry) {
	for _, e := range c.entries {
		if e == spared {
			continue
		}
		if oldest == nil || e.lastUse < oldest.lastUse {
			oldest = e
		}
	}
	return oldest
}

func (c *Cache) drop(e *cacheEntry) {
	e.expiry.Stop()
	delete(c.entries, e.path)
}

// expire drops the entry of a file that has not been read for idleTimeout.
func (c *Cache) expire(path string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[path]; e != nil {
		c.drop(e)
	}
}

// Forget frees the index of a file that will not be read again soon.
func (c *Cache) Forget(path string) { c.expire(lines.PlainName(path)) }
