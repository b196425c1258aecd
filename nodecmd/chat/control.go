package chat

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/daemon"
	"codex-node/nodecmd/request"
	"codex-node/store/threads"
)

// controlResult is the answer of Send and Interrupt.
type controlResult struct {
	OK       bool   `json:"ok"`
	ThreadID string `json:"threadId"`
	TurnID   string `json:"turnId"`
	// Action is "started", "steered" or "interrupted".
	Action string `json:"action"`
	Note   string `json:"note,omitempty"`
}

// Send takes {threadId, text}, and starts a turn in a thread that Codex's daemon holds, or
// steers the one that is running. It answers {ok, threadId, turnId, action, note?} at once.
func (c *Chat) Send(ctx context.Context, params []byte) (jsontext.Value, error) {
	p := request.Parse(params)
	id := p.Required("threadId", threads.MaxID)
	message := p.Required("text", maxPromptUnits)
	if err := p.StrictErr(); err != nil {
		return nil, err
	}
	thread, err := c.catalog.Thread(ctx, strings.ToLower(id))
	if err != nil {
		return nil, err
	}
	delivery, err := c.catalog.Daemon.Send(ctx, thread.ID, message)
	if err != nil {
		return nil, explainSend(err, c.catalog.Activity.Snapshot().Status(ctx, thread))
	}
	answer := controlResult{OK: true, ThreadID: thread.ID, TurnID: delivery.TurnID, Action: "started"}
	if delivery.Steered {
		answer.Action = "steered"
		answer.Note = "Codex reads the text at the turn's next step, unless the turn is interrupted first."
	}
	if delivery.Waits {
		answer.Note = "The turn is waiting for an approval or an answer, which this text does not give. " + answer.Note
	}
	return json.Marshal(answer)
}

// Interrupt takes {threadId}, and ends the turn that is running in a thread that Codex's
// daemon holds or, if there is none, those of its sub-agents. It answers {ok, threadId,
// turnId, action, note?}.
func (c *Chat) Interrupt(ctx context.Context, params []byte) (jsontext.Value, error) {
	p := request.Parse(params)
	id := p.Required("threadId", threads.MaxID)
	if err := p.StrictErr(); err != nil {
		return nil, err
	}
	thread, err := c.catalog.Thread(ctx, strings.ToLower(id))
	if err != nil {
		return nil, err
	}
	answer := controlResult{OK: true, ThreadID: thread.ID, Action: "interrupted"}
	answer.TurnID, err = c.catalog.Daemon.Interrupt(ctx, thread.ID)
	if errors.Is(err, daemon.ErrNoTurn) {
		answer.Note = "The thread had no turn of its own, so those of its sub-agents were ended."
		answer.TurnID, err = c.interruptSubAgents(ctx, thread.ID)
	}
	if err != nil {
		return nil, explain("cannot interrupt", err, c.catalog.Activity.Snapshot().Status(ctx, thread))
	}
	return json.Marshal(answer)
}

// interruptSubAgents returns the id of one of the turns that it has ended. A sub-agent outlives
// its parent's turn, and is not listed, so the caller has no other way to name it.
func (c *Chat) interruptSubAgents(ctx context.Context, threadID string) (turnID string, err error) {
	for _, id := range c.catalog.Activity.Snapshot().RunningSubAgents(ctx, threadID) {
		ended, err := c.catalog.Daemon.Interrupt(ctx, id)
		if err != nil && !errors.Is(err, daemon.ErrNoTurn) {
			return "", err
		}
		turnID = cmp.Or(turnID, ended)
	}
	if turnID == "" {
		return "", daemon.ErrNoTurn
	}
	return turnID, nil
}
