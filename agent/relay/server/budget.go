package server

import (
	"context"
	"errors"
	"sync"

	"codex-node/agent/link"
)

const (
	// linkBytes is the most that one link's messages hold: the largest, and some.
	linkBytes = link.MaxMessageBytes + 1<<20
	// sharedBytes is the most that all hold. Messages are held compressed, so
	// one stalled link leaves the others room for several full pages.
	sharedBytes = 32 << 20
	// ownBytes is what a link holds without drawing on that, so that it creeps
	// on however short memory is.
	ownBytes = partBytes + 16<<10
	// maxBorrowedBytes bounds small frames and the starts of large ones, which
	// arrive unasked. Past it, a link with more than ownBytes of them is closed.
	maxBorrowedBytes = 16 << 20
)

// MemoryTarget is for debug.SetMemoryLimit in a relay's process. Left alone,
// the collector lets a full budget double before it runs.
const MemoryTarget = sharedBytes + 44<<20

// budget is the memory for messages in transit. It is not first come, first
// served: a large message that waits for room holds up no smaller one.
type budget struct {
	mu       sync.Mutex
	free     int
	borrowed int
	freed    chan struct{} // closed at the next release; nil if nobody waits
}

// account is one link's share of a budget.
type account struct {
	budget         *budget
	held, borrowed int // guarded by budget.mu
}

func shared(held int) int { return max(0, held-ownBytes) }

// Reserve implements mux.RelayEnd.
func (a *account) Reserve(ctx context.Context, size int) (release func(), err error) {
	for {
		freed := a.tryReserve(size)
		if freed == nil {
			return func() { a.release(size) }, nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// Borrow implements mux.RelayEnd.
func (a *account) Borrow(size int) (release func(), err error) {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.borrowed+size > maxBorrowedBytes && a.borrowed+size > ownBytes {
		return nil, errors.New("the relay is short of memory, and this link holds too many unfinished messages")
	}
	a.borrowed += size
	b.borrowed += size
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		a.borrowed -= size
		b.borrowed -= size
	}, nil
}

// tryReserve returns nil, or a channel that says when to try again.
func (a *account) tryReserve(size int) <-chan struct{} {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if drawn := shared(a.held+size) - shared(a.held); a.held+size <= linkBytes && drawn <= b.free {
		b.free -= drawn
		a.held += size
		return nil
	}
	if b.freed == nil {
		b.freed = make(chan struct{})
	}
	return b.freed
}

func (a *account) release(size int) {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.free += shared(a.held) - shared(a.held-size)
	a.held -= size
	if b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}
