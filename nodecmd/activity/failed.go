package activity

import (
	"context"
	"time"

	"codex-node/store/rollout"
	"codex-node/store/threads"
)

const (
	// failureShown is how long a thread counts as failed.
	failureShown = 24 * time.Hour
	// restingTime is how long after a rollout's last change its row is surely up to date.
	restingTime = time.Minute
)

func failedLately(tail rollout.Tail) bool {
	return tail.Status == rollout.Failed && !tail.Copied && time.Since(tail.EndedAt) < failureShown
}

// closedThreadFailed is failedLately for a thread that nobody has open. Any turn changes
// the time in the thread's row. So the rollout of an old thread is left alone, and so is
// one that was found well, until that time changes.
func (t *Tracker) closedThreadFailed(ctx context.Context, thread *threads.Thread) bool {
	t.mu.Lock()
	checkedMs, checked := t.unfailed[thread.File]
	t.mu.Unlock()
	if checked && checkedMs == thread.UpdatedMs {
		return false
	}
	if time.Since(thread.UpdatedAt()) >= failureShown {
		return false
	}
	tail, err := t.tail(ctx, thread.File)
	if err != nil {
		return false
	}
	endedWell := tail.Status == rollout.Completed || tail.Status == rollout.Interrupted
	if endedWell && time.Since(tail.ModifiedAt) > restingTime {
		remember(t, t.unfailed, thread.File, thread.UpdatedMs)
	}
	return failedLately(tail)
}
