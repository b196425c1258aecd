package assistant

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/store/threads"
)

// maxPastWaits is how many waits that are over are kept for callers who have not heard of them.
// A cursor must have room for all of them, and for those that stand.
const maxPastWaits = maxToldWaits / 2

// waitLog remembers waits that are over. No file has them, so a caller that was cut off
// while one lasted could not be told of it otherwise. They are kept in memory only.
type waitLog struct {
	mu       sync.Mutex
	standing map[string]activity.Event // by thread
	past     []pastWait                // in the order of their ends
}

type pastWait struct {
	activity.Event
	endedAt time.Time
}

// Run follows the events until ctx ends. At the level Off it returns at once.
func (a *Assistant) Run(ctx context.Context) {
	if a.options.Level == Off {
		return
	}
	a.options.Catalog.Activity.Watch(ctx, a.waits.note)
}

// note takes each event in order.
func (l *waitLog) note(event activity.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if wait, waited := l.standing[event.ThreadID]; waited && event.Ends(wait) {
		delete(l.standing, event.ThreadID)
		l.past = append(l.past, pastWait{wait, event.At})
		l.past = l.past[max(len(l.past)-maxPastWaits, 0):]
	}
	if event.Kind == activity.Waiting {
		if l.standing == nil {
			l.standing = map[string]activity.Event{}
		}
		l.standing[event.ThreadID] = event
	}
}

// dueWaits returns the waits that have lasted long enough to be told: those that stand
// now, and those that were over only after from.
func (a *Assistant) dueWaits(ctx context.Context, from, now time.Time) (standing, over []activity.Event, err error) {
	standing, err = a.options.Catalog.Activity.Waits(ctx)
	standing = slices.DeleteFunc(standing, func(wait activity.Event) bool { return !a.isDue(wait, now) })
	a.waits.mu.Lock()
	past := slices.Clone(a.waits.past)
	a.waits.mu.Unlock()
	for _, wait := range past {
		if !wait.endedAt.After(from) || !a.isDue(wait.Event, wait.endedAt) {
			continue
		}
		// The thread may have been archived since.
		if _, err := a.options.Catalog.List.Thread(ctx, wait.ThreadID); !errors.Is(err, threads.ErrNotListed) {
			over = append(over, wait.Event)
		}
	}
	return standing, over, err
}
