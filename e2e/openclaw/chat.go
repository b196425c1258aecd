package openclaw

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"codex-node/e2e/proc"
)

type chatEvent struct {
	RunID   string `json:"runId"`
	State   string `json:"state"`
	Error   string `json:"errorMessage"`
	Message struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
	} `json:"message"`
}

// Continue binds a Chat session to a thread, and returns the session's key.
func (h *Host) Continue(ctx context.Context, thread string) (string, error) {
	var answer struct {
		SessionKey string `json:"sessionKey"`
	}
	err := h.operator.Call(ctx, "sessions.catalog.continue", h.params(Params{"threadId": thread}), &answer)
	return answer.SessionKey, err
}

// Chat sends a message to a session and returns the reply.
func (o *Operator) Chat(ctx context.Context, sessionKey, message string) (string, error) {
	run := rand.Text()
	if err := o.Call(ctx, "chat.send", Params{"sessionKey": sessionKey, "message": message, "idempotencyKey": run}, nil); err != nil {
		return "", err
	}
	var last chatEvent
	err := proc.Until(ctx, func() error {
		o.mu.Lock()
		defer o.mu.Unlock()
		for _, last = range o.chats {
			ended := last.State == "final" || last.State == "error"
			if last.RunID == run && ended {
				return nil
			}
		}
		return errors.New("no reply in Chat")
	})
	if err != nil {
		return "", err
	}
	if last.State == "error" {
		return "", fmt.Errorf("the Chat turn failed: %s", last.Error)
	}
	var reply strings.Builder
	for _, part := range last.Message.Content {
		reply.WriteString(part.Text)
	}
	return reply.String(), nil
}
