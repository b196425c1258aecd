package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// proofInterval is how often an action looks for proof of another client, while it waits for that.
const proofInterval = 500 * time.Millisecond

var (
	// ErrUnconfirmed means that a message went out and the daemon did not answer, so it
	// may have been delivered. After any other error from Send or Ask it was not.
	ErrUnconfirmed = errors.New("the message was not confirmed")
	// ErrRunning and ErrWaiting are why Ask starts no turn in a thread that has one.
	ErrRunning = errors.New("a turn is running in the thread")
	ErrWaiting = errors.New("the thread's turn waits for the user")
	// ErrNoTurn means that there is nothing to interrupt.
	ErrNoTurn = errors.New("no turn is running in the thread")
)

// Delivery says where a message went.
type Delivery struct {
	TurnID string
	// Steered means that it joined a running turn, in place of starting one.
	Steered bool
	// Waits means that this turn has stopped for the user, and reads the message only after that.
	Waits bool
}

// Send starts a turn in a thread that the daemon holds, or adds the text to the one that
// is running. The turn keeps the thread's model, sandbox and approval policy.
func (c *Client) Send(ctx context.Context, threadID, text string) (Delivery, error) {
	conn, t, err := c.connectTo(ctx, threadID)
	if err != nil {
		return Delivery{}, err
	}
	defer conn.close()
	running, err := conn.runningTurn(ctx, t)
	if err != nil {
		return Delivery{}, err
	}
	turnID, err := conn.startTurn(ctx, threadID, text)
	if err != nil {
		return Delivery{}, err
	}
	if turnID == running {
		return Delivery{TurnID: turnID, Steered: true, Waits: t.Waits()}, nil
	}
	conn.awaitActive(ctx, threadID)
	return Delivery{TurnID: turnID}, nil
}

// awaitActive lets the caller's next step find the turn: the daemon confirms one a moment
// before it calls the thread active. The message is delivered however this ends.
func (c *conn) awaitActive(ctx context.Context, threadID string) {
	ctx, cancel := context.WithTimeout(ctx, noticeTimeout)
	defer cancel()
	for {
		m, err := c.next(ctx)
		if err != nil {
			return
		}
		if m.threadID == threadID && m.thread().Status == Active {
			return
		}
	}
}

// Interrupt ends the turn that is running in a thread that the daemon holds, and returns its id.
func (c *Client) Interrupt(ctx context.Context, threadID string) (turnID string, err error) {
	conn, t, err := c.connectTo(ctx, threadID)
	if err != nil {
		return "", err
	}
	defer conn.close()
	turnID, err = conn.runningTurn(ctx, t)
	if err != nil {
		return "", err
	}
	if turnID == "" {
		return "", ErrNoTurn
	}
	_, err = conn.call(ctx, "turn/interrupt", threadParams{ThreadID: threadID, TurnID: turnID})
	if refusedWith(err, "no active turn") {
		return "", ErrNoTurn
	}
	return turnID, err
}

// Ending says why Ask stopped following a turn.
type Ending int

// The endings. After Waiting and Lost the turn may go on.
const (
	Completed Ending = iota
	TurnFailed
	Interrupted
	Waiting // for the user, in the thread or one of its sub-agents
	Lost    // the context or the connection ended
)

// Outcome is what came of a message that was delivered.
type Outcome struct {
	Ending Ending
	// Answer is the turn's last message so far.
	Answer string
	// Failure is the error of a turn that failed.
	Failure string
	// Requests are what a Waiting turn asks, as far as that is known.
	Requests []Request
}

// Ask starts a turn in an idle thread that the daemon holds, and follows it until it ends or
// waits for the user. Ending ctx leaves the turn running, since it is the window's now.
func (c *Client) Ask(ctx context.Context, threadID, text string) (Outcome, error) {
	conn, t, err := c.connectTo(ctx, threadID)
	if err != nil {
		return Outcome{}, err
	}
	defer conn.close()
	if t.Waits() {
		return Outcome{}, ErrWaiting
	}
	if t.Status == Active {
		return Outcome{}, ErrRunning
	}
	if err := conn.subscribe(ctx, threadID); err != nil {
		return Outcome{}, err
	}
	turnID, err := conn.startTurn(ctx, threadID, text)
	if err != nil {
		return Outcome{}, err
	}
	return c.followTurn(ctx, conn, turnID), nil
}

func (c *Client) followTurn(ctx context.Context, conn *conn, turnID string) Outcome {
	var answer string
	for {
		m, err := conn.next(ctx)
		if err != nil {
			return Outcome{Ending: Lost, Answer: answer}
		}
		switch m.method {
		case itemCompleted:
			item := m.params.Get("item")
			if m.params.Get("turnId").Is(turnID) && item.Get("type").Is("agentMessage") {
				answer = cmp.Or(strings.TrimSpace(item.Get("text").Text()), answer)
			}
		case turnCompleted:
			if turn := m.params.Get("turn"); turn.Get("id").Is(turnID) {
				failure := turn.Get("error").Get("message").Text()
				return Outcome{Ending: endingOf(turn.Get("status").Text()), Answer: answer, Failure: failure}
			}
		case statusChanged:
			if !m.thread().Waits() || !conn.isWithin(ctx, m.threadID, conn.subscribed) {
				continue
			}
			// The user may have answered in a window already. If that cannot be found out,
			// the turn counts as waiting.
			if waits, requests, err := c.pending(ctx, m.threadID); waits || err != nil {
				return Outcome{Ending: Waiting, Answer: answer, Requests: requests}
			}
		}
	}
}

func endingOf(status string) Ending {
	switch status {
	case "failed":
		return TurnFailed
	case "interrupted":
		return Interrupted
	}
	return Completed
}

// connectTo connects only if the daemon may hold a thread, and returns the thread if it does.
func (c *Client) connectTo(ctx context.Context, threadID string) (*conn, Thread, error) {
	if c == nil {
		return nil, Thread{}, ErrOff
	}
	holder, held := c.locks().Holder(threadID)
	if !held {
		return nil, Thread{}, ErrNotHeld
	}
	pid, err := c.PID(ctx)
	if err != nil {
		return nil, Thread{}, err
	}
	if holder.PID != 0 && holder.PID != pid {
		return nil, Thread{}, ErrNotHeld
	}
	conn, err := c.connectWhenProven(ctx)
	if err != nil {
		return nil, Thread{}, err
	}
	t, _, err := conn.read(ctx, threadID)
	if err == nil && t.Status == NotLoaded {
		err = ErrNotHeld
	}
	if err != nil {
		conn.close()
		return nil, Thread{}, err
	}
	return conn, t, nil
}

// connectWhenProven waits for the log of a daemon that a window has only just begun to use.
func (c *Client) connectWhenProven(ctx context.Context) (*conn, error) {
	timeout := time.After(c.proofTimeout)
	for {
		conn, err := c.connect(ctx)
		if !errors.Is(err, ErrFirstClient) {
			return conn, err
		}
		select {
		case <-time.After(proofInterval):
		case <-timeout:
			return nil, ErrFirstClient
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// runningTurn returns "" for a thread that has none.
func (c *conn) runningTurn(ctx context.Context, t Thread) (string, error) {
	if t.Status != Active {
		return "", nil
	}
	result, err := c.call(ctx, "thread/turns/list", threadParams{ThreadID: t.ID, Limit: 1, ItemsView: "notLoaded"})
	for newest := range result.Get("data").Elements() {
		return newest.Get("id").Text(), nil
	}
	return "", err
}

// startTurn steers a turn that is running, and then returns that turn's id. It is never
// tried twice, since the first try may have been delivered.
func (c *conn) startTurn(ctx context.Context, threadID, text string) (turnID string, err error) {
	result, err := c.call(ctx, "turn/start", threadParams{ThreadID: threadID, Input: []textInput{{"text", text}}})
	if _, refused := errors.AsType[*Refusal](err); refused {
		return "", err
	}
	if err != nil {
		return "", fmt.Errorf("%w: %w", ErrUnconfirmed, err)
	}
	turnID = result.Get("turn").Get("id").Text()
	if turnID == "" {
		return "", fmt.Errorf("%w: the answer names no turn", ErrUnconfirmed)
	}
	return turnID, nil
}

func refusedWith(err error, words string) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && strings.Contains(refusal.Message, words)
}
