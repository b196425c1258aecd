package activity

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"codex-node/nodecmd/daemon"
	"codex-node/store/rawjson"
	"codex-node/store/rollout"
	"codex-node/store/text"
	"codex-node/store/words"
)

const (
	// maxText is how many UTF-16 units of a wait, an answer or an error are told.
	maxText = 500
	// requestTimeout is how long the daemon may take to say what a thread asks.
	requestTimeout = time.Second
)

// Reason says what a thread waits for.
type Reason string

// The reasons to wait.
const (
	Approval Reason = "approval"
	Question Reason = "question"
)

// Wait describes a turn that has stopped until the user approves or answers something.
// The turn is that of a thread or of one of its sub-agents.
type Wait struct {
	On    Reason
	Since time.Time
	// InSubAgent says that it is a sub-agent that asks.
	InSubAgent bool
	// Calls holds the calls that may be the one that waits. The rollout does not say which.
	Calls []rollout.OpenCall
	// Requests is exactly what is asked, once [Tracker.Explain] has got it from the daemon.
	Requests []daemon.Request

	threadID string // the one that asks
	// callID names a call that stays open as long as the wait lasts, if there is any.
	callID string
	// inDaemon says that the daemon reported the wait, and requests is then set.
	inDaemon bool
	requests *requests
}

// requests holds the daemon's latest answer for one wait.
type requests struct {
	mu    sync.Mutex
	asked bool
	list  []daemon.Request
}

// findWait returns the first wait in a listed thread's own turn and those of its
// sub-agents, or nil. It goes by the daemon's report, then by a question in the rollout,
// then by a terminal's report.
func (r reports) findWait(threadID string, turns []runningTurn) *Wait {
	inDaemon, inTerminal := r.inDaemon, r.inTerminals[threadID]
	for _, turn := range turns {
		reported := inDaemon[turn.threadID]
		if !reported.Waits() {
			continue
		}
		on := Question
		if reported.WaitingOnApproval {
			on = Approval
		}
		wait := newWait(threadID, turn, on, reported.changedAt)
		wait.inDaemon, wait.requests = true, reported.requests
		return wait
	}
	for _, turn := range turns {
		if slices.ContainsFunc(turn.tail.Unanswered, rollout.OpenCall.IsQuestion) {
			return newWait(threadID, turn, Question, time.Time{})
		}
	}
	if _, daemonKnows := inDaemon[threadID]; daemonKnows || inTerminal.on == "" {
		return nil
	}
	// A terminal does not say which agent asks. A parent has an open call also while it
	// only waits for a sub-agent, so the sub-agents, which come last, are tried first.
	for _, turn := range slices.Backward(turns) {
		if turn.hasOpenCalls() {
			return newWait(threadID, turn, inTerminal.on, inTerminal.changedAt)
		}
	}
	return nil
}

// hasOpenCalls reports whether the turn has a call that has not ended. Only such a call can wait.
func (t runningTurn) hasOpenCalls() bool {
	return len(t.tail.Unanswered) > 0 || len(t.tail.Background) > 0
}

// newWait takes the time at which the wait was seen to begin, or else zero.
func newWait(listedID string, turn runningTurn, on Reason, since time.Time) *Wait {
	wait := &Wait{On: on, Since: since, InSubAgent: turn.threadID != listedID, Calls: turn.tail.Running(), threadID: turn.threadID}
	if at := slices.IndexFunc(wait.Calls, rollout.OpenCall.IsQuestion); at >= 0 && on == Question {
		wait.Calls = wait.Calls[at : at+1]
		wait.Since = wait.Calls[0].At
	}
	// Codex records outputs in order, so the last call is the last to end. Between two polls
	// of a call in the background, that call is the only one.
	if open := slices.Concat(turn.tail.Background, wait.Calls); len(open) > 0 {
		wait.callID = open[len(open)-1].ID
	}
	if wait.Since.IsZero() {
		wait.Since = turn.tail.WrittenAt
	}
	return wait
}

// IsPlain reports whether the rollout alone shows what is asked: a single command, file
// change or question. It does not for a script, an MCP tool, or several calls at once.
func (w *Wait) IsPlain() bool {
	if len(w.Calls) != 1 {
		return false
	}
	kind := w.Calls[0].Item.Get("type")
	return w.Calls[0].IsQuestion() || kind.Is("commandExecution") || kind.Is("fileChange")
}

// Explain adds the exact requests to a wait that the daemon reports, for a person who is
// about to read them. Calls made together, or a script, can have several requests, and the
// daemon does not announce that one of them was answered. So for those it is asked again.
func (t *Tracker) Explain(ctx context.Context, wait *Wait) {
	t.addRequests(ctx, wait, !wait.IsPlain())
}

// Describe returns Text, with the daemon's help where the rollout is not enough. It asks
// only once for each wait, since it is called again and again and the daemon logs every call.
func (t *Tracker) Describe(ctx context.Context, wait *Wait) string {
	if !wait.IsPlain() {
		t.addRequests(ctx, wait, false)
	}
	return wait.Text()
}

// addRequests adds none if the daemon does not answer in a second.
func (t *Tracker) addRequests(ctx context.Context, wait *Wait, askAgain bool) {
	known := wait.requests
	if known == nil {
		return
	}
	known.mu.Lock()
	defer known.mu.Unlock()
	if askAgain || !known.asked {
		// Others will use the answer, so this caller's cancellation must not cut it short.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
		defer cancel()
		known.list, _ = t.daemon.Pending(ctx, wait.threadID)
		known.asked = true
	}
	wait.Requests = known.list
}

// hasCall reports whether a call is among those that may be the one that waits.
func (w *Wait) hasCall(call rollout.OpenCall) bool {
	return slices.ContainsFunc(w.Calls, func(c rollout.OpenCall) bool { return c.ID == call.ID })
}

// Call returns the call that a request is about, if the rollout has it.
func (w *Wait) Call(request daemon.Request) (rollout.OpenCall, bool) {
	at := slices.IndexFunc(w.Calls, func(c rollout.OpenCall) bool { return c.ID == request.ItemID })
	if at < 0 {
		return rollout.OpenCall{}, false
	}
	return w.Calls[at], true
}

// Text says on one line what is asked, as far as that is known.
func (w *Wait) Text() string {
	var parts []string
	for _, request := range w.Requests {
		if call, ok := w.Call(request); ok && request.Kind != daemon.Permissions && request.Message == "" {
			parts = append(parts, describeCall(call))
			continue
		}
		for _, query := range request.Questions {
			parts = append(parts, query.Text)
		}
		parts = append(parts, cmp.Or(words.Command(request.Command), request.Message, request.Reason))
	}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	if len(parts) == 0 {
		for _, call := range w.Calls {
			parts = append(parts, describeCall(call))
		}
	}
	return oneLine(strings.Join(parts, "; "))
}

func describeCall(call rollout.OpenCall) string {
	item := call.Item.Object()
	switch {
	case call.IsQuestion():
		return joinMembers(call.Arguments.Get("questions"), "question", " ")
	case item.Get("command").HasText():
		return item.Get("command").Text()
	case item.Get("changes").IsArray():
		return "edit " + joinMembers(item.Get("changes"), "path", ", ")
	case item.Get("server").HasText():
		return item.Get("server").Text() + "." + item.Get("tool").Text()
	}
	return cmp.Or(call.Arguments.Text(), call.Name) // a script is all of its call's arguments
}

func joinMembers(objects rawjson.Value, name, separator string) string {
	var texts []string
	for object := range objects.Elements() {
		texts = append(texts, object.Get(name).Text())
	}
	return strings.Join(texts, separator)
}

// oneLine makes text from a model safe to print, and marks a cut.
func oneLine(s string) string {
	return text.AbbreviateLine(text.WithoutBidi(s), maxText)
}
