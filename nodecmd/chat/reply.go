package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/daemon"
	"codex-node/nodecmd/render"
	"codex-node/nodecmd/request"
	"codex-node/store/threads"
)

// afterWait ends a reply that says that the turn waits.
const afterWait = "A message here does not answer it. The rest of the turn will be in the thread's transcript."

// askDaemon is for a thread that is open. Once the message is delivered, only a failed
// turn is an error, so that nobody sends it again by mistake.
func (c *Chat) askDaemon(ctx context.Context, thread *threads.Thread, status activity.Status, prompt string, timeout time.Duration) (string, error) {
	errTimeout := request.Unavailable(fmt.Sprintf("the message was not sent: Codex could not be reached within %s", timeout), nil)
	asking, cancel := context.WithTimeoutCause(ctx, timeout, errTimeout)
	defer cancel()
	outcome, err := c.catalog.Daemon.Ask(asking, thread.ID, prompt)
	if isOutOfReach(err) && status == activity.Active {
		err = daemon.ErrRunning
	}
	if err != nil {
		return "", explainSend(err, status)
	}

	var note string
	switch {
	case outcome.Ending == daemon.Completed:
		return cmp.Or(outcome.Answer, noMessage), nil
	case outcome.Ending == daemon.TurnFailed:
		return "", turnFailed(outcome.Failure)
	case outcome.Ending == daemon.Interrupted:
		note = "The turn was interrupted."
	case outcome.Ending == daemon.Waiting:
		note = c.describeWait(ctx, thread, outcome.Requests)
	case ctx.Err() != nil:
		return "", ctx.Err()
	case asking.Err() != nil:
		note = fmt.Sprintf("Codex has your message, and is still working after %s. Its answer will be in the thread's transcript.", timeout)
	default:
		note = "Codex has your message, but the connection to its daemon ended before the turn did. The thread's transcript shows how it goes on."
	}
	if outcome.Answer == "" {
		return note, nil
	}
	// Codex's words come last, so that a fence which they leave open cannot swallow ours.
	return note + "\n\nCodex last said:\n\n" + outcome.Answer, nil
}

// describeWait says what the turn has stopped for, as its transcript does.
func (c *Chat) describeWait(ctx context.Context, thread *threads.Thread, requests []daemon.Request) string {
	now := time.Now()
	state := c.catalog.Activity.Snapshot().State(ctx, thread)
	if state.Wait == nil { // the daemon's word has not reached the Tracker yet
		state.Wait = &activity.Wait{On: activity.Approval, Since: now, Calls: state.Running}
		if len(requests) > 0 && requests[0].Kind == daemon.Question {
			state.Wait.On = activity.Question
		}
	}
	state.Wait.Requests = requests
	state.WaitsKnown = true
	return render.Progress(thread.Cwd, state, now).Text + "\n\n" + afterWait
}

// isOutOfReach reports whether the daemon was not asked about the thread, or does not have it.
func isOutOfReach(err error) bool {
	return errors.Is(err, daemon.ErrNotHeld) || errors.Is(err, daemon.ErrNotRunning) ||
		errors.Is(err, daemon.ErrOff) || errors.Is(err, daemon.ErrUnsupported)
}
