package activity

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rollout"
	"codex-node/store/threads"
	"codex-node/store/words"
)

// longestTurn is how long before a time range a turn that ends in it may have started.
// The list is in order of the threads' newest turns' starts.
const longestTurn = 7 * 24 * time.Hour

// Kind says what has happened.
type Kind string

// The kinds of event.
const (
	Started     Kind = "started"
	Waiting     Kind = "waiting"
	Resumed     Kind = "resumed"
	Finished    Kind = "finished"
	Failed      Kind = "failed"
	Interrupted Kind = "interrupted"
)

// Event is something that has happened in a listed thread.
type Event struct {
	Kind      Kind      `json:"event"`
	WaitingOn Reason    `json:"waitingOn,omitzero"`
	ThreadID  string    `json:"threadId"`
	Title     string    `json:"title"`
	Cwd       string    `json:"cwd"`
	At        time.Time `json:"at"`
	// Text is what is asked, the start of the answer, or the error, on one line.
	Text string `json:"text,omitzero"`
	// StartedAt is when a turn that has ended started.
	StartedAt time.Time `json:"-"`
	// CallID names the call that waits, if it is known.
	CallID string `json:"-"`
	// InSubAgent says that it is a sub-agent that waits.
	InSubAgent bool `json:"-"`
}

// Line returns the event as one line of JSON, with its time in whole seconds of UTC.
func (e Event) Line() []byte {
	e.At = e.At.UTC().Truncate(time.Second)
	line, _ := json.Marshal(e, jsontext.AllowInvalidUTF8(true)) // nothing in an Event can fail to encode
	return append(line, '\n')
}

// Due says whether and when to notify the user of an event: of a wait once it has lasted
// for after, of a finished turn if it ran that long, and of a failure always. The delay
// spares a user who is at the computer. The caller checks that a wait has not ended by then.
func (e Event) Due(after time.Duration) (when time.Time, told bool) {
	switch e.Kind {
	case Waiting:
		return e.At.Add(after), true
	case Finished:
		return e.At, max(0, e.At.Sub(e.StartedAt)) >= after
	case Failed:
		return e.At, true
	default:
		return time.Time{}, false
	}
}

// Ends reports whether this event ends the wait that an earlier Waiting event told of. A
// sub-agent goes on waiting whatever becomes of its parent's turn.
func (e Event) Ends(wait Event) bool {
	if e.ThreadID != wait.ThreadID {
		return false
	}
	if e.Kind == Interrupted {
		return !wait.InSubAgent
	}
	return e.Kind == Resumed
}

// in returns the event with the id, title and folder of its thread.
func (e Event) in(thread *threads.Thread) Event {
	e.ThreadID, e.Title, e.Cwd = thread.ID, thread.Title, thread.Cwd
	return e
}

// turnEvent returns the event for a turn's start or end, unless the turn ran in another
// thread, from which a fork or an import has copied it.
func turnEvent(threadID string, turn rollout.TurnOutline) (Event, bool) {
	threadMade, threadTimed := madeAt(threadID)
	turnMade, turnTimed := madeAt(turn.TurnID)
	// A copied turn has an id from before the thread was made, and a record from after. If
	// the record is from before too, the clock was set back and the turn is the thread's own.
	hasOlderID := threadTimed && turnTimed && turnMade.Before(threadMade)
	inherited := hasOlderID && !turn.At().Before(threadMade)
	event := Event{At: turn.At(), StartedAt: turn.StartedAt, Text: oneLine(turn.Outcome)}
	switch turn.Status {
	case rollout.InProgress:
		event.Kind = Started
	case rollout.Completed:
		event.Kind, event.Text = Finished, oneLine(words.Agent(turn.Outcome))
	case rollout.Failed:
		event.Kind = Failed
	default:
		event.Kind = Interrupted
	}
	return event, !turn.Copied && !inherited
}

// Ended returns the turns of listed threads that ended after one time and no later than
// another, in order. It reads only the rollouts, so it also knows of turns that ended
// while nobody watched, but not of one whose Codex was killed.
func (t *Tracker) Ended(ctx context.Context, after, upTo time.Time) ([]Event, error) {
	var events []Event
	for thread, err := range t.list.All(ctx, threads.Query{}) {
		if err != nil {
			return nil, err
		}
		if after.Sub(time.UnixMilli(thread.RecencyMs)) > longestTurn {
			break
		}
		// The newest turn, which is remembered, shows whether there is anything to read.
		newest, err := t.tail(ctx, thread.File)
		if err == nil && newest.Status != "" && !newest.At().After(after) {
			continue
		}
		_, err = rollout.Tail{}.Follow(ctx, t.home.Path(thread.File), after, func(turn rollout.TurnOutline) {
			event, ok := turnEvent(thread.ID, turn)
			if ok && event.Kind != Started && !event.At.After(upTo) {
				events = append(events, event.in(thread))
			}
		})
		// One rollout that is gone or closed to us must not hide the others' turns for ever.
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
	}
	sortEvents(events)
	return events, nil
}

// Waits returns an event for each wait that stands now, in the order in which they began.
func (t *Tracker) Waits(ctx context.Context) ([]Event, error) {
	var events []Event
	snapshot := t.Snapshot()
	open, err := snapshot.OpenThreads(ctx)
	for _, thread := range open {
		if wait := snapshot.State(ctx, thread).Wait; wait != nil {
			events = append(events, t.waitEvent(ctx, wait).in(thread))
		}
	}
	sortEvents(events)
	return events, err
}

func (t *Tracker) waitEvent(ctx context.Context, wait *Wait) Event {
	return Event{
		Kind: Waiting, WaitingOn: wait.On, At: wait.Since, Text: t.Describe(ctx, wait),
		CallID: wait.callID, InSubAgent: wait.InSubAgent,
	}
}

func sortEvents(events []Event) {
	slices.SortStableFunc(events, func(a, b Event) int {
		return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ThreadID, b.ThreadID))
	})
}
