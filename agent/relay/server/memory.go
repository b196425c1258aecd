package server

import (
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	// sharedBytes is the most that the messages of all links hold, compressed.
	sharedBytes = 24 << 20
	// maxLinkBytes is the most that one direction of a link holds. It fits the
	// largest upload, and leaves other links some pages.
	maxLinkBytes = 18 << 20
)

// MemoryTarget is for debug.SetMemoryLimit in a relay's process. Left alone,
// the collector lets the heap double before it runs.
const MemoryTarget = 76 << 20

// quota is the memory that one direction of a link holds for messages. Holding
// a message lets keystrokes overtake it, but is never needed to deliver it. So
// nothing waits for shared memory, and no link can hold up another: a link that
// is refused passes the message on as it comes, like a direct connection.
type quota struct {
	shared *semaphore.Weighted

	mu   sync.Mutex
	held int
}

func (q *quota) tryAcquire(size int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.held+size > maxLinkBytes || !q.shared.TryAcquire(int64(size)) {
		return false
	}
	q.held += size
	return true
}

func (q *quota) release(size int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.shared.Release(int64(size))
	q.held -= size
}
