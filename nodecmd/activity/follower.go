package activity

import (
	"context"
	"errors"
	"slices"
	"time"

	"codex-node/store/rollout"
	"codex-node/store/threads"
)

const (
	// resumeDelay is how long a wait must have been over for its turn to count as resumed.
	// Interrupting a turn ends its wait first, and the turn a moment later.
	resumeDelay = 300 * time.Millisecond
	// A new thread joins the list only with its first message, after its turn has started.
	// Until then it is looked up again, after pauses that double between these two.
	firstLookUpPause = 20 * time.Millisecond
	lastLookUpPause  = 10 * time.Second
	// maxQueued is how many events are kept for a thread that is not listed, the newest.
	maxQueued = 64
)

// follower turns what happens in one rollout into events.
type follower struct {
	tracker        *Tracker
	threadID, file string
	// ancestors is set for a sub-agent, which has no events of its own.
	ancestors []string

	tail rollout.Tail
	// since is the time up to which turns need no event, if the rollout is read from its start again.
	since time.Time
	// stale says that the file has changed since it was read.
	stale bool
	// running says that the newest turn is believed to be running.
	running bool
	// checked says that checkHolder has confirmed the value of running. Otherwise that
	// comes from the rollout alone.
	checked bool
	// holderSeen says that a Codex was seen to run the turn. holderPID is zero if it is not known.
	holderSeen bool
	holderPID  int

	// wait has had its Waiting event, and no event for its end yet.
	wait *Wait
	// resumeAt is when to queue Resumed for a wait that seems to be over, or zero.
	resumeAt time.Time

	// queue holds events until the thread is known to be listed.
	queue       []Event
	lastAt      time.Time
	lookUpAt    time.Time
	lookUpPause time.Duration
}

// read queues the starts and ends of turns that were added to the rollout.
func (f *follower) read(ctx context.Context) {
	var turns []rollout.TurnOutline
	tail, err := f.tail.Follow(ctx, f.tracker.home.Path(f.file), f.since, func(turn rollout.TurnOutline) {
		turns = append(turns, turn)
	})
	f.stale = false
	if err != nil {
		return // the next change or check reads on from the same place
	}
	if len(turns) > 0 || tail.TurnOutline != f.tail.TurnOutline {
		f.ancestors = f.tracker.ancestors(ctx, f.file)
	}
	for _, turn := range turns {
		f.noteTurn(turn)
	}
	f.tail = tail
	f.running = f.running && tail.Unfinished()
}

func (f *follower) noteTurn(turn rollout.TurnOutline) {
	f.since = turn.At()
	event, own := turnEvent(f.threadID, turn)
	if !own {
		return
	}
	switch {
	case event.Kind == Started && f.running: // the turn before it was killed
		f.end(Event{Kind: Interrupted, At: event.At})
		f.add(event)
	case event.Kind == Started:
		f.add(event)
	case f.checked && !f.running && event.Kind == Interrupted:
		// Codex may close a killed turn when it opens the thread again. That is no news.
	default:
		f.end(event)
	}
	f.running, f.checked = event.Kind == Started, false
	f.holderSeen, f.holderPID = false, 0
}

// end queues a turn's end, and before it the end of a wait that was answered.
func (f *follower) end(event Event) {
	if f.wait != nil && !f.wait.InSubAgent {
		if event.Kind != Interrupted {
			f.add(Event{Kind: Resumed, At: event.At})
		}
		f.wait, f.resumeAt = nil, time.Time{}
	}
	f.add(event)
}

// checkHolder finds out whether the unfinished turn has a Codex that runs it.
func (f *follower) checkHolder(ctx context.Context, snapshot *Snapshot) {
	held := false
	for holder := range snapshot.holders(f.threadID, true) {
		held = true
		if snapshot.turnIsRunning(ctx, holder, f.threadID, f.tail) {
			f.running, f.checked = true, true
			f.holderSeen, f.holderPID = true, holder.PID
			return
		}
	}
	// Codex may have ended the turn and exited since the rollout was read.
	turn := f.tail.TurnOutline
	f.read(ctx)
	if f.tail.TurnOutline != turn {
		return
	}
	f.checked = true
	if !f.running {
		return
	}
	// A Codex that we never saw may be in another container or on another machine. Its
	// silence does not show that it was killed, so only the rollout can end its turn.
	if !held && !f.holderSeen {
		f.running = time.Since(f.tail.WrittenAt).Abs() < followedTime
		return
	}
	f.end(Event{Kind: Interrupted, At: time.Now(), StartedAt: turn.StartedAt})
	f.running = false
}

// updateWait queues the beginning or the end of a wait. all holds every running turn.
func (f *follower) updateWait(ctx context.Context, reported reports, all []runningTurn) {
	if len(f.ancestors) > 0 {
		return
	}
	var turns []runningTurn
	for _, turn := range all {
		if turn.threadID == f.threadID && f.running {
			turns = slices.Insert(turns, 0, turn)
		} else if slices.Contains(turn.ancestors, f.threadID) {
			turns = append(turns, turn)
		}
	}
	if len(turns) == 0 && f.wait == nil {
		return
	}
	wait := reported.findWait(f.threadID, turns)
	switch {
	case wait != nil && f.wait != nil && f.wait.isSameAs(wait):
		if wait.inDaemon {
			f.wait.inDaemon, f.wait.requests = true, wait.requests
		}
		f.resumeAt = time.Time{}
	case wait != nil:
		if f.wait != nil {
			f.add(Event{Kind: Resumed, At: wait.Since})
		}
		f.wait, f.resumeAt = wait, time.Time{}
		f.add(f.tracker.waitEvent(ctx, wait))
	case f.wait == nil, reported.disconnectedDuring(f.wait, turns):
		f.resumeAt = time.Time{}
	case f.resumeAt.IsZero():
		f.resumeAt = time.Now().Add(resumeDelay)
	case !time.Now().Before(f.resumeAt):
		f.add(Event{Kind: Resumed, At: f.resumeAt.Add(-resumeDelay)})
		f.wait, f.resumeAt = nil, time.Time{}
	}
}

// isSameAs reports whether a wait that was found later is this one. The daemon, a terminal
// and the rollout each learn of its beginning and its end at slightly different times.
func (w *Wait) isSameAs(later *Wait) bool {
	if w.threadID != later.threadID {
		return false
	}
	// A script can ask several times within one call.
	if w.requests != nil && later.requests != nil && w.requests != later.requests {
		return false
	}
	// Of calls that were made together, one can end while another waits.
	return len(w.Calls) == 0 || len(later.Calls) == 0 || slices.ContainsFunc(later.Calls, w.hasCall)
}

// disconnectedDuring reports whether a wait is no longer reported only because the connection to
// the daemon has ended, while its call is still unanswered. It also drops the wait's
// cached requests, which belong to that connection.
func (r reports) disconnectedDuring(wait *Wait, turns []runningTurn) bool {
	if r.inDaemon != nil || !wait.inDaemon || len(wait.Calls) == 0 {
		return false
	}
	wait.requests = nil
	return slices.ContainsFunc(turns, func(turn runningTurn) bool {
		return slices.ContainsFunc(turn.tail.Unanswered, wait.hasCall)
	})
}

// add queues an event. Its time is never before the last one's, so that sorting by time keeps their order.
func (f *follower) add(event Event) {
	if len(f.ancestors) > 0 {
		return
	}
	if len(f.queue) > 0 && event.At.Before(f.lastAt) {
		event.At = f.lastAt
	}
	f.lastAt = event.At
	f.queue = append(f.queue, event)
	f.lookUpAt, f.lookUpPause = time.Now(), firstLookUpPause
}

// flush returns the queued events if the thread is listed.
func (f *follower) flush(ctx context.Context) []Event {
	if len(f.queue) == 0 || time.Now().Before(f.lookUpAt) {
		return nil
	}
	thread, err := f.tracker.list.Thread(ctx, f.threadID)
	if err == nil {
		events := f.queue
		for i := range events {
			events[i] = events[i].in(thread)
		}
		f.queue, f.lookUpAt = nil, time.Time{}
		return events
	}
	f.queue = f.queue[max(0, len(f.queue)-maxQueued):]
	f.lookUpAt = time.Now().Add(f.lookUpPause)
	if f.lookUpPause < lastLookUpPause {
		f.lookUpPause *= 2
	} else if !f.running && errors.Is(err, threads.ErrNotListed) {
		f.queue, f.lookUpAt = nil, time.Time{}
	}
	return nil
}
