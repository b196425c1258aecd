package chat

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/render"
	"codex-node/nodecmd/request"
	"codex-node/store/history"
	"codex-node/store/text"
	"codex-node/store/threads"
)

const (
	defaultSessions = 10
	maxSessions     = 50
	// maxLineUnits is what Chat's list shows on a line.
	maxLineUnits = 140
	// maxSearchedUnits is the part of a title or a message that a filter sees.
	maxSearchedUnits = 500
	// searchedThreads is how many of the newest threads a filter opens, to match
	// their last message.
	searchedThreads = 200
	// readTimeout leaves a third of the Gateway's 15 s. A thread not read by then
	// is given by its title.
	readTimeout = 10 * time.Second
)

type session struct {
	SessionID string    `json:"sessionId"`
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
	// LastMessage is the title if the thread has no message, or cannot be read.
	LastMessage  string `json:"lastMessage,omitempty"`
	MessageCount int    `json:"messageCount"`
	Cwd          string `json:"cwd,omitempty"`
}

// List takes {limit?, filter?} and answers {sessions}: the sidebar's threads,
// newest first, that have the filter in their id, folder, title or last message,
// in any case.
func (c *Chat) List(ctx context.Context, params []byte) (jsontext.Value, error) {
	p := request.Parse(params)
	limit := p.Int("limit", 1, maxSessions, defaultSessions)
	filter := strings.ToLower(p.String("filter", threads.MaxCwd))
	if err := p.Err(); err != nil {
		return nil, err
	}
	sessions, err := c.find(ctx, filter, limit)
	if err != nil {
		return nil, catalog.Explain(err)
	}
	return json.Marshal(struct {
		Sessions []session `json:"sessions"`
	}{sessions}, jsontext.AllowInvalidUTF8(true))
}

func (c *Chat) find(ctx context.Context, filter string, limit int) ([]session, error) {
	reading, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	var found []session
	seen := 0
	for thread, err := range c.catalog.List.All(ctx, threads.Query{}) {
		if err != nil {
			return nil, err
		}
		seen++
		matched := contains(thread.ID, filter) || contains(thread.Cwd, filter) || contains(thread.Title, filter)
		if !matched && seen <= searchedThreads {
			last, _ := c.messages(reading, thread.ID, 1)
			matched = contains(last, filter)
		}
		if matched {
			found = append(found, c.complete(reading, newSession(thread)))
		}
		if len(found) == limit {
			break
		}
	}
	return found, ctx.Err()
}

func contains(s, filter string) bool { return strings.Contains(strings.ToLower(s), filter) }

func newSession(t *threads.Thread) session {
	s := session{SessionID: t.ID, LastMessage: text.OneLine(t.Title, maxSearchedUnits), Cwd: t.Cwd}
	if updated := t.UpdatedAt.UTC(); updated.Year() >= 0 && updated.Year() <= 9999 { // what RFC 3339 can hold
		s.UpdatedAt = updated
	}
	return s
}

// complete adds what only the thread's history can tell.
func (c *Chat) complete(ctx context.Context, s session) session {
	last, count := c.messages(ctx, s.SessionID, math.MaxInt)
	s.LastMessage, s.MessageCount = cmp.Or(last, s.LastMessage), count
	if !text.FitsUTF16(s.LastMessage, maxLineUnits) {
		s.LastMessage = text.CutUTF16(s.LastMessage, maxLineUnits-1) + "…"
	}
	return s
}

// messages returns the start of a thread's last message, and counts up to most.
// A thread that cannot be read has none, since it must not fail the list.
func (c *Chat) messages(ctx context.Context, id string, most int) (last string, count int) {
	err := c.catalog.History.Read(ctx, id, func(h *history.History) error {
		messages := h.Messages(most)
		last, count = "", len(messages)
		if count == 0 {
			return nil
		}
		item, err := h.ReadItem(ctx, messages[0])
		if err == nil {
			last = strings.Clone(text.OneLine(render.Item(item).Text, maxSearchedUnits))
		}
		return err
	})
	if err != nil {
		return "", 0
	}
	return last, count
}
