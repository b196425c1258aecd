package activity

import (
	"context"
	"errors"
	"sync"
	"time"

	"codex-node/store"
	"codex-node/store/threads"
)

// recheckInterval is how often a waiter checks for what no file event tells of: a
// Codex that was killed, or a file system that sends no events.
const recheckInterval = 2 * time.Second

// AwaitTurnEnd waits until no turn is running in a thread, or ctx ends, and reports
// whether it had to wait. It also waits while the files cannot be read, since its
// caller may go on to end the thread's Codex.
func (t *Tracker) AwaitTurnEnd(ctx context.Context, id string) (waited bool) {
	thread, running := t.mayBeRunning(ctx, id)
	if !running {
		return false
	}
	locksChanged, rolloutChanged := newSignal(), newSignal()
	defer t.watcher.watch(t.home.Path(store.LocksDir), locksChanged.raiseFor)()
	if thread != nil {
		defer t.watcher.watch(t.home.Path(thread.File), rolloutChanged.raiseFor)()
	}
	recheck := time.NewTicker(t.recheck)
	defer recheck.Stop()

	// The first pass sees what changed before the watches were in place.
	for checkAll := true; ; {
		if checkAll {
			if _, running := t.mayBeRunning(ctx, id); !running {
				return true
			}
		}
		select {
		case <-ctx.Done():
			return true
		case <-recheck.C:
			checkAll = true
		case <-locksChanged:
			checkAll = true
		case <-rolloutChanged:
			// A running turn writes often, and only its ending is worth a full check.
			tail, err := t.tail(ctx, thread.File)
			checkAll = err != nil || !tail.Unfinished()
		}
	}
}

// mayBeRunning also returns the thread, if it could be found.
func (t *Tracker) mayBeRunning(ctx context.Context, id string) (*threads.Thread, bool) {
	thread, err := t.list.Thread(ctx, id)
	if err != nil {
		return nil, !errors.Is(err, threads.ErrNotListed)
	}
	status, err := t.Snapshot().status(ctx, thread)
	return thread, status == Active || err != nil
}

// Changes returns a channel that receives whenever a thread may have changed: its
// rollout, its holder or its wait. It also receives every few seconds, for what no
// event tells of. The caller must call stop.
func (t *Tracker) Changes(ctx context.Context, id string) (changed <-chan struct{}, stop func()) {
	change := newSignal()
	stops := []func(){t.onReport(change), t.watcher.watch(t.home.Path(store.LocksDir), change.raiseFor)}
	if thread, err := t.list.Thread(ctx, id); err == nil {
		stops = append(stops, t.watcher.watch(t.home.Path(thread.File), change.raiseFor))
	}
	ctx, cancel := context.WithCancel(ctx)
	var ticker sync.WaitGroup
	ticker.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(t.recheck):
				change.raise()
			}
		}
	})
	return change, func() {
		cancel()
		ticker.Wait()
		for _, stop := range stops {
			stop()
		}
	}
}
