package threads

import (
	"sort"
	"sync"
	"time"

	"codex-node/store"
)

const (
	// maxCacheBytes holds about 70,000 threads with short titles. Those beyond it
	// are read from the database each time.
	maxCacheBytes = 24 << 20
	// cacheTime is how long the cache outlasts its last use. It can only serve a burst
	// of requests, since the database is closed when idle, and is of a new revision when
	// it is opened again. This is less than the half second after which the service
	// gives unused memory back.
	cacheTime = 400 * time.Millisecond
)

// revision is equal in two views only if they have the same threads.
type revision struct {
	config               store.Config
	rows, names, rowless uint64
}

// cache keeps the top of the list, as far down as requests have read it, for as
// long as the home stays at one revision. Nothing is read ahead, so while Codex
// keeps committing, a page costs one query.
type cache struct {
	mu       sync.Mutex
	revision revision
	top      *batch // nil when empty
	bytes    int
	expiry   *time.Timer // nil until the first use
}

// after returns what the cache has of the threads after a position, if it reaches beyond it.
func (c *cache) after(revision revision, position Position) (batch, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.expiry == nil {
		c.expiry = time.AfterFunc(cacheTime, c.empty)
	}
	c.expiry.Reset(cacheTime)
	if c.revision != revision {
		c.revision, c.top, c.bytes = revision, nil, 0
	}
	if c.top == nil {
		return batch{}, false
	}
	rest := *c.top
	if rest.more && position.Compare(rest.end) >= 0 {
		return batch{}, false
	}
	rest.threads = threadsAfter(rest.threads, position)
	return rest, true
}

func (c *cache) empty() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.top, c.bytes = nil, 0
}

// extend keeps a batch that was read after a position, if the cache ends just there.
func (c *cache) extend(revision revision, position Position, next batch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	top := batch{more: true}
	if c.top != nil {
		top = *c.top
	}
	if c.revision != revision || !top.more || top.end != position || c.bytes > maxCacheBytes {
		return
	}
	for _, thread := range next.threads {
		c.bytes += thread.size()
	}
	next.threads = append(top.threads, next.threads...)
	c.top = &next
}

// threadsAfter takes threads in list order.
func threadsAfter(threads []*Thread, position Position) []*Thread {
	start := sort.Search(len(threads), func(i int) bool { return threads[i].Compare(position) > 0 })
	return threads[start:]
}
