package chat

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/request"
	"codex-node/pty/process"
	"codex-node/store/paths"
	"codex-node/store/text"
	"codex-node/store/threads"
)

const (
	// maxPromptUnits is the most that Codex takes in one turn.
	maxPromptUnits = 1 << 20
	// The Gateway waits for 5 s more than these.
	defaultTimeout = 20 * time.Minute
	maxTimeout     = time.Hour
	// maxReasonUnits keeps the model provider's error to a readable chat message.
	maxReasonUnits = 1000
)

// Resume takes {sessionId, prompt, cwd?, timeoutMs?}, has Codex take one turn in
// that thread, and answers {ok, sessionId, text} with the turn's last message.
// Ending ctx ends a Codex that we started, and leaves a turn in the daemon running.
func (c *Chat) Resume(ctx context.Context, params []byte) (jsontext.Value, error) {
	p := request.Parse(params)
	id := p.Required("sessionId", threads.MaxID)
	prompt := p.Required("prompt", maxPromptUnits)
	cwd := p.String("cwd", threads.MaxCwd)
	timeoutMs := p.Int("timeoutMs", 1, math.MaxInt32, int(defaultTimeout.Milliseconds()))
	if err := p.StrictErr(); err != nil {
		return nil, err
	}
	thread, err := c.catalog.Thread(ctx, id)
	if err != nil {
		return nil, err
	}
	status := c.catalog.Activity.Snapshot().Status(ctx, thread)
	if err := c.claim(thread.ID, status == activity.NotLoaded); err != nil {
		return nil, err
	}
	defer c.release(thread.ID)

	timeout := min(time.Duration(timeoutMs)*time.Millisecond, maxTimeout)
	var answer string
	if status == activity.NotLoaded {
		answer, err = c.askOwnCodex(ctx, thread, cwd, prompt, timeout)
	} else {
		answer, err = c.askDaemon(ctx, thread, status, prompt, timeout)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(struct {
		OK        bool   `json:"ok"`
		SessionID string `json:"sessionId"`
		Text      string `json:"text"`
	}{true, thread.ID, answer}, jsontext.AllowInvalidUTF8(true))
}

// askOwnCodex is for a thread that nobody has open.
func (c *Chat) askOwnCodex(ctx context.Context, thread *threads.Thread, cwd, prompt string, timeout time.Duration) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout,
		request.Unavailable(fmt.Sprintf("Codex did not finish the turn within %s, and was stopped", timeout), nil))
	defer cancel()
	dir, err := folderFor(ctx, thread, cwd)
	if err != nil {
		return "", err
	}
	command, err := c.launch(ctx, dir, "exec", "resume", "--json", "--skip-git-repo-check", "--", thread.ID, "-")
	if err != nil {
		return "", err
	}
	return takeTurn(ctx, command, prompt)
}

// folderFor prefers the thread's own folder to the one asked for, since Codex's
// sandbox lets a turn write wherever it starts.
func folderFor(ctx context.Context, thread *threads.Thread, asked string) (string, error) {
	dir, err := paths.FirstFolder(ctx, thread.Cwd, asked)
	return cmp.Or(dir, thread.Cwd), err
}

// takeTurn runs Codex to its end. What it prints on standard error may hold
// paths, so that goes only into an error's Cause.
func takeTurn(ctx context.Context, command process.Command, prompt string) (string, error) {
	var (
		turn   events
		stderr lastBytes
	)
	exit, err := process.Run(ctx, command, strings.NewReader(prompt), &turn, &stderr)
	turn.endLine()
	switch {
	case err != nil && ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil:
		return "", request.Unavailable("the node cannot start Codex; run codex-node doctor there", err)
	case turn.failure != "":
		return "", turnFailed(turn.failure)
	case exit == process.Exit{}:
		return turn.answer(), nil
	}
	message := fmt.Sprintf("Codex exited with status %d; the node's log says why", exit.Code)
	if exit.Signal != 0 {
		message = fmt.Sprintf("Codex was ended by signal %d", exit.Signal)
	} else if bytes.Contains(stderr, []byte("already has an active writer")) {
		message = "the message was not sent: this thread is open in another Codex; " + useThatCodex
	}
	return "", request.Unavailable(message, errors.New(text.OneLine(string(stderr), len(stderr))))
}

func turnFailed(reason string) error {
	return request.Unavailable("the turn failed: "+text.OneLine(cmp.Or(reason, noReason), maxReasonUnits), nil)
}
