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
	"codex-node/store"
	"codex-node/store/text"
)

const (
	defaultSessions = 10
	maxSessions     = 50
	// maxLineUnits is what Chat's list has room for on a line.
	maxLineUnits = 140
	// maxSearchedUnits is the part of a title or a message that a filter sees.
	maxSearchedUnits = 500
	// searchedThreads is how many of the newest threads a filter opens, to match
	// their last message.
	searchedThreads = 200
	// readingTime leaves a third of the Gateway's 15 s. A thread not read by then
	// is given by its title.
	readingTime = 10 * time.Second
)

type session struct {
	SessionID string    `json:"sessionId"`
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
	// LastMessage is the title if the thread has no message, or cannot be read.
	LastMessage  string `json:"lastMessage,omitempty"`
	MessageCount int    `json:"messageCount"`
	Cwd          string `json:"cwd,omitempty"`
}

// candidate is a thread that may belong in the answer.
type candidate struct {
	session
	ref     store.Ref
	matched bool // by its id, folder or title
}

// List takes {limit?, filter?} and answers {sessions}: the sidebar's threads,
// newest first, that have the filter in their id, folder, title or last message,
// in any case.
func (c *Chat) List(ctx context.Context, params []byte) (jsontext.Value, error) {
	p := request.Parse(params)
	limit := p.Int("limit", 1, maxSessions, defaultSessions)
	filter := strings.ToLower(p.String("filter", maxCwdUnits))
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
	list, err := c.home.List(ctx)
	if err != nil {
		return nil, err
	}
	reading, cancel := context.WithTimeout(ctx, readingTime)
	defer cancel()
	batch := store.MaxBatch
	if filter == "" {
		batch = limit
	}
	var (
		found []session
		after store.Position
		seen  int
	)
	for more := true; more && len(found) < limit; {
		var candidates []candidate
		after, more, err = list.Read(ctx, after, batch, func(t *store.Thread) {
			candidates = append(candidates, newCandidate(t, filter))
		})
		if err != nil {
			return nil, err
		}
		for _, t := range candidates {
			if len(found) == limit || !t.matched && seen >= searchedThreads || !list.Shows(ctx, t.ref) {
				continue
			}
			if seen++; !t.matched {
				if last, _ := c.messages(reading, t.SessionID, 1); !contains(last, filter) {
					continue
				}
			}
			found = append(found, c.complete(reading, t.session))
		}
	}
	return found, ctx.Err()
}

func contains(s, filter string) bool { return strings.Contains(strings.ToLower(s), filter) }

func newCandidate(t *store.Thread, filter string) candidate {
	title := strings.Clone(text.OneLine(cmp.Or(t.Name, t.Preview), maxSearchedUnits))
	s := session{SessionID: t.ID, LastMessage: title}
	if text.FitsUTF16(t.Cwd, maxCwdUnits) {
		s.Cwd = t.Cwd
	}
	if updated := t.UpdatedAt.UTC(); updated.Year() >= 0 && updated.Year() <= 9999 { // what RFC 3339 can hold
		s.UpdatedAt = updated
	}
	return candidate{s, t.Ref, contains(t.ID, filter) || contains(t.Cwd, filter) || contains(title, filter)}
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
	err := c.home.Read(ctx, id, func(history *store.History) error {
		messages, err := history.Messages(ctx, most)
		if last, count = "", len(messages); err != nil || count == 0 {
			return err
		}
		item, err := messages[0].Read(ctx)
		if err == nil {
			last = strings.Clone(text.OneLine(render.Item(item.Body()).Text, maxSearchedUnits))
		}
		return err
	})
	if err != nil {
		return "", 0
	}
	return last, count
}
