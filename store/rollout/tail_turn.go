package rollout

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/item"
	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
	"codex-node/store/text"
)

const (
	// maxOutcome is how many bytes of a turn's answer or error are kept: more than a notification shows.
	maxOutcome = 2 << 10
	// maxOpenCalls is how many calls are kept of each kind, the newest. Models make a few at once.
	maxOpenCalls = 32
	// maxCallBytes is how much of a call is kept: more than a transcript shows of it.
	maxCallBytes = 64 << 10
	// copyDelay is how long after the fact a record must have been written to count as a copy.
	copyDelay = time.Minute
)

// A TurnOutline is a turn without its items.
type TurnOutline struct {
	// TurnID is empty if it is not known.
	TurnID string
	// Status is empty if there is no turn, or it was rolled back.
	Status string
	// StartedAt is, for a turn that has written more than is searched, the earliest
	// time at which it is known to have run.
	StartedAt, EndedAt time.Time
	// Outcome is the beginning of a completed turn's answer, or of a failed one's error.
	Outcome string
	// Copied marks a turn that was written long after it ran, by a fork or an import.
	Copied bool
}

// At is when the turn ended or, if it has not, when it started.
func (t TurnOutline) At() time.Time {
	if t.Status == InProgress {
		return t.StartedAt
	}
	return t.EndedAt
}

// outlineAfter returns the newest turn once a record that starts, ends or rolls back a turn has been read.
func outlineAfter(r record.Record) TurnOutline {
	if r.Kind == record.RolledBack {
		return TurnOutline{}
	}
	written := r.Time()
	next := TurnOutline{TurnID: r.Get("turn_id").Text(), Status: InProgress, StartedAt: written}
	if seconds, ok := r.Get("completed_at").Or(r.Get("started_at")).Int(); ok {
		next.Copied = written.Sub(time.Unix(seconds, 0)) > copyDelay
	}
	if r.Kind == record.TurnStarted {
		return next
	}

	next.EndedAt = written
	if ms, ok := r.Get("duration_ms").Int(); ok {
		next.StartedAt = written.Add(-time.Duration(ms) * time.Millisecond)
	} else if seconds, ok := r.Get("started_at").Int(); ok {
		next.StartedAt = time.Unix(seconds, 0)
	}
	failure := item.TurnError(r.Get("error"))
	switch {
	case r.Kind == record.TurnAborted:
		next.Status = Interrupted
	case failure != nil:
		next.Status, next.Outcome = Failed, failure.Get("message").Text()
	default:
		next.Status, next.Outcome = Completed, r.Get("last_agent_message").Text()
	}
	next.Outcome = strings.Clone(text.Head(next.Outcome, maxOutcome))
	return next
}

// An OpenCall is a tool call that has not ended. The rollout does not say whether it
// runs or waits for an approval.
type OpenCall struct {
	ID, Name string
	At       time.Time
	// Arguments is what the model gave, and Item the call as a transcript has it.
	Arguments, Item rawjson.Value

	offset int64
	// One of these is set for a call in the background: session for a command, cell for a script.
	session, cell string
}

// IsQuestion reports whether the call puts questions to the user.
func (c OpenCall) IsQuestion() bool { return c.Name == item.QuestionTool }

// Running returns the calls that an unfinished turn is busy with. A call that only
// waits for a command or a script in the background is given as that one.
func (t Tail) Running() []OpenCall {
	running := slices.Clone(t.Unanswered)
	for i, call := range running {
		if at := slices.IndexFunc(t.Background, call.polls); at >= 0 {
			running[i] = t.Background[at]
		}
	}
	return running
}

// polls reports whether the call is about one that runs in the background.
func (c OpenCall) polls(background OpenCall) bool {
	if background.cell != "" {
		return c.Name == "wait" && c.Arguments.Get("cell_id").Is(background.cell)
	}
	return c.Name == item.StdinTool && string(c.Arguments.Get("session_id")) == background.session
}

// noteWork takes in the beginning of a record that was written during an unfinished turn.
func (t *tailReader) noteWork(r record.Record, callID string, offset int64) {
	switch r.Kind {
	case record.Other, record.GoalUpdated, record.SessionMeta:
		// A Codex that opens the thread after a crash may write these, such as its settings.
		t.ModifiedAt = time.Time{}
		return
	case record.Call, record.ShellCall:
		t.Unanswered = appendCall(t.Unanswered, OpenCall{ID: callID, offset: offset})
	case record.CallOutput:
		t.noteOutput(callID)
	case record.CommandEnd, record.ItemCompleted:
		id := r.Get("call_id").Or(r.Get("item").Get("id"))
		t.Background = slices.DeleteFunc(t.Background, func(c OpenCall) bool { return id.Is(c.ID) })
	default:
	}
	t.WrittenAt, t.ModifiedAt = r.Time(), t.file.Info.ModTime()
}

// callID returns the id on a call or its output, or "" for any other line. It reads the
// whole line only if it must: a call has its id after its arguments, an output before its text.
func (t *tailReader) callID(kind record.Kind, scanner *lines.Scanner) string {
	if kind != record.Call && kind != record.ShellCall && kind != record.CallOutput {
		return ""
	}
	id := t.parser.Skim(kind, t.head).Get("call_id")
	if !id.IsString() {
		line, _ := scanner.Line()
		id = t.parser.Skim(kind, line).Get("call_id")
	}
	return id.Text()
}

func (t *tailReader) noteOutput(id string) {
	at := slices.IndexFunc(t.Unanswered, func(c OpenCall) bool { return c.ID == id })
	if at < 0 {
		return
	}
	call := t.Unanswered[at]
	t.Unanswered = slices.Delete(t.Unanswered, at, at+1)
	session, cell := item.RunningSession(t.head)
	if len(session) == 0 && len(cell) == 0 {
		return
	}
	call.session, call.cell = string(session), string(cell)
	// The answer to a poll names the session again.
	if !slices.ContainsFunc(t.Background, func(c OpenCall) bool { return c.session == call.session && c.cell == call.cell }) {
		t.Background = appendCall(t.Background, call)
	}
}

func appendCall(calls []OpenCall, call OpenCall) []OpenCall {
	calls = append(calls, call)
	return calls[max(0, len(calls)-maxOpenCalls):]
}

// load reads the rest of a call. Most calls have ended before anyone looks, and never need it.
func (c *OpenCall) load(ctx context.Context, file *lines.File) error {
	if c.Item != nil {
		return nil
	}
	isCall := func(kind record.Kind) bool { return kind == record.Call || kind == record.ShellCall }
	return eachRecord(ctx, file, c.offset, c.offset+1, isCall, func(r record.Record) bool {
		c.Name, c.At = r.Get("name").Text(), r.Time()
		c.Arguments = shortCopy(item.Arguments(r.Payload))
		c.Item = shortCopy(item.Added(c.ID, []record.Record{r}))
		return false
	})
}

// shortCopy returns a copy of at most maxCallBytes, which keeps no long line in memory.
func shortCopy(v rawjson.Value) rawjson.Value {
	fitted, _ := rawjson.Fit(jsontext.Value(v), maxCallBytes)
	return bytes.Clone(fitted)
}
