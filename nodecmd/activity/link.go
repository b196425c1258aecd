package activity

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// linkTimeout is how long answers are held back for a new connection's first report.
	// A daemon that is well gives it in a few milliseconds.
	linkTimeout = 300 * time.Millisecond
	// linkRetry is the least time between a connection that ended and the next.
	linkRetry = time.Second
)

// link is a connection to Codex's daemon or to the running node. It is made when it is
// first needed, and then lasts as long as its peer. The zero link is ready to use.
type link struct {
	mu     sync.Mutex
	closed bool
	cancel context.CancelFunc // nil while there is no connection
	// settled is closed when the first report has come, or is no longer worth waiting for.
	settled <-chan struct{}
	endedAt time.Time
	// slow says that the last connection took too long, so that nobody waits for the next.
	slow    bool
	running sync.WaitGroup
}

// open runs follow in the background, unless it is running or has just ended. follow
// calls ready after its first report. The channel is closed then, or when follow returns
// or linkTimeout has passed. It is nil if the caller should not wait at all.
func (l *link) open(follow func(ctx context.Context, ready func())) (settled <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || time.Since(l.endedAt) < linkRetry {
		return nil
	}
	if l.cancel == nil {
		l.start(follow)
	}
	if l.slow {
		return nil
	}
	return l.settled
}

func (l *link) start(follow func(ctx context.Context, ready func())) {
	ctx, cancel := context.WithCancel(context.Background())
	first, settle := context.WithTimeout(ctx, linkTimeout)
	l.cancel, l.settled = cancel, first.Done()
	l.running.Go(func() {
		defer cancel()
		follow(ctx, settle)
		settle()
		l.mu.Lock()
		defer l.mu.Unlock()
		l.cancel, l.endedAt = nil, time.Now()
		l.slow = errors.Is(first.Err(), context.DeadlineExceeded)
	})
}

func (l *link) close() {
	l.mu.Lock()
	l.closed = true
	if l.cancel != nil {
		l.cancel()
	}
	l.mu.Unlock()
	l.running.Wait()
}
