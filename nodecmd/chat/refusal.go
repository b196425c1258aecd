package chat

import (
	"context"
	"errors"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/daemon"
	"codex-node/nodecmd/request"
	"codex-node/store/text"
)

const (
	turnIsRunning = "a turn is already running in this thread; wait for it to end"
	useThatCodex  = `use that Codex, or close it and try again; if it came from "Open in terminal", that leads back to it`
)

func notSent(reason string, cause error) error {
	return request.Unavailable("the message was not sent: "+reason, cause)
}

// explainSend says whether a message was delivered, and what to do.
func explainSend(err error, status activity.Status) error {
	if errors.Is(err, daemon.ErrUnconfirmed) {
		return request.Unavailable("Codex's daemon did not confirm the message, and may yet run it; read the thread before you send it again", err)
	}
	return explain("the message was not sent", err, status)
}

// explain says why the daemon did not act on a thread, and what to do. status is the
// thread's, as the files have it.
func explain(outcome string, err error, status activity.Status) error {
	if _, public := errors.AsType[*request.Error](err); public || errors.Is(err, context.Canceled) {
		return err
	}
	var reason string
	var cause error
	refusal, refused := errors.AsType[*daemon.Refusal](err)
	switch {
	case isOutOfReach(err) && status == activity.NotLoaded:
		reason = `no Codex has this thread open; open it with "Open in terminal", or continue it in Chat`
	case errors.Is(err, daemon.ErrOff):
		reason = "this thread is open in another Codex, and the node runs with --daemon=false; " + useThatCodex
	case errors.Is(err, daemon.ErrUnsupported):
		reason = "this thread is open in another Codex, which the node cannot reach on Windows; " + useThatCodex
	case isOutOfReach(err):
		reason = "this thread is open in another Codex, an editor or a window that does not use Codex's daemon; " + useThatCodex
	case errors.Is(err, daemon.ErrRunning):
		reason = turnIsRunning
	case errors.Is(err, daemon.ErrWaiting):
		reason = `Codex is waiting for an approval or an answer in this thread; give that at the computer, or with "Open in terminal"`
	case errors.Is(err, daemon.ErrNoTurn):
		reason = "no turn is running in this thread"
	case errors.Is(err, daemon.ErrFirstClient):
		reason = `no window has used Codex's daemon since it started, and the node must not be the first; use "Open in terminal"`
	case errors.Is(err, daemon.ErrStalled):
		reason = "Codex's daemon does not answer; try again, or run codex-node doctor on that computer"
	case refused:
		reason, cause = "Codex's daemon refused; the node's log says why", errors.New(text.OneLine(refusal.Message, maxReasonUnits))
	default:
		reason, cause = "Codex's daemon cannot be reached; run codex-node doctor on that computer", err
	}
	return request.Unavailable(outcome+": "+reason, cause)
}
