package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/daemon"
	"codex-node/nodecmd/render"
	"codex-node/nodecmd/request"
	"codex-node/store/text"
)

// maxAskedBytes keeps what Codex asks to a readable chat message.
const maxAskedBytes = 4000

// howToAnswer ends a reply that says that the turn waits.
const howToAnswer = "Answer at the computer, or in a terminal on this thread (\"Open in terminal\", or `codex-node attach`). " +
	"A message here does not answer it, and the rest of the turn will be in the thread's transcript."

// askDaemon is for a thread that is open. Once the message is delivered, only a failed
// turn is an error, so that nobody sends it again by mistake.
func (c *Chat) askDaemon(ctx context.Context, id string, status activity.Status, prompt string, timeout time.Duration) (string, error) {
	errTimeout := request.Unavailable(fmt.Sprintf("the message was not sent: Codex could not be reached within %s", timeout), nil)
	asking, cancel := context.WithTimeoutCause(ctx, timeout, errTimeout)
	defer cancel()
	outcome, err := c.catalog.Daemon.Ask(asking, id, prompt)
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
		note = describeWait(outcome.Requests)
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

// describeWait says what the turn has stopped for, and what to do about it.
func describeWait(requests []daemon.Request) string {
	var paragraphs []string
	for _, r := range requests {
		heading, asked := describeRequest(r)
		paragraphs = append(paragraphs, heading)
		if len(asked) > maxAskedBytes {
			asked = text.Head(asked, maxAskedBytes) + "…"
		}
		if asked != "" {
			paragraphs = append(paragraphs, render.Fenced(asked))
		}
	}
	if len(paragraphs) == 0 {
		paragraphs = append(paragraphs, "⚠ Codex is waiting for you.")
	}
	return strings.Join(append(paragraphs, howToAnswer), "\n\n")
}

// describeRequest returns our own words, and Codex's.
func describeRequest(r daemon.Request) (heading, asked string) {
	var lines []string
	for _, line := range [...]string{r.Reason, r.Message, r.Command} {
		if line != "" {
			lines = append(lines, line)
		}
	}
	for _, question := range r.Questions {
		lines = append(lines, question.Text)
		for _, option := range question.Options {
			lines = append(lines, "- "+option.Label)
		}
	}
	switch r.Kind {
	case daemon.Question, daemon.Form:
		heading = "⚠ Codex is waiting for your answer to a question."
	case daemon.Command:
		heading = "⚠ Codex is waiting for your approval to run a command."
	case daemon.FileChange:
		heading = "⚠ Codex is waiting for your approval to change files."
	default:
		heading = "⚠ Codex is waiting for your approval."
	}
	return heading, strings.Join(lines, "\n")
}

// isOutOfReach reports whether the daemon was not asked about the thread, or does not have it.
func isOutOfReach(err error) bool {
	return errors.Is(err, daemon.ErrNotHeld) || errors.Is(err, daemon.ErrNotRunning) ||
		errors.Is(err, daemon.ErrOff) || errors.Is(err, daemon.ErrUnsupported)
}
