package chat

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/request"
	"codex-node/nodecmd/text"
	"codex-node/store"
)

const (
	defaultSessions = 10
	maxSessions     = 50
	// maxTitleUnits is what Chat's list has room for on a line.
	maxTitleUnits = 140
	// maxSearchedUnits is the part of a title that the sidebar searches too.
	maxSearchedUnits = 500
)

type session struct {
	SessionID string    `json:"sessionId"`
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
	// LastMessage is the line that Chat shows for a thread. It holds the title, and
	// MessageCount, which Chat never shows, stays 0, so that no rollout is read.
	LastMessage  string `json:"lastMessage,omitempty"`
	MessageCount int    `json:"messageCount"`
	Cwd          string `json:"cwd,omitempty"`

	ref store.Ref
}

// List takes {limit?, filter?} and answers {sessions}: the sidebar's threads,
// newest first, that have the filter in their id, folder or title in any case.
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
	batch := store.MaxBatch
	if filter == "" {
		batch = limit
	}
	var (
		found []session
		after store.Position
	)
	for more := true; more && len(found) < limit; {
		var matches []session
		after, more, err = list.Read(ctx, after, batch, func(t *store.Thread) {
			if s, matched := match(t, filter); matched {
				matches = append(matches, s)
			}
		})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(matches, func(s session) bool { return !list.Shows(ctx, s.ref) })...)
	}
	return found[:min(len(found), limit)], nil
}

func match(t *store.Thread, filter string) (session, bool) {
	title := text.OneLine(cmp.Or(t.Name, t.Preview), maxSearchedUnits)
	holds := func(s string) bool { return strings.Contains(strings.ToLower(s), filter) }
	if !holds(t.ID) && !holds(t.Cwd) && !holds(title) {
		return session{}, false
	}
	if !text.FitsUTF16(title, maxTitleUnits) {
		title = text.CutUTF16(title, maxTitleUnits-1) + "…"
	}
	s := session{SessionID: t.ID, LastMessage: title, ref: t.Ref}
	if text.FitsUTF16(t.Cwd, maxCwdUnits) {
		s.Cwd = t.Cwd
	}
	if updated := t.UpdatedAt.UTC(); updated.Year() >= 0 && updated.Year() <= 9999 { // what RFC 3339 can hold
		s.UpdatedAt = updated
	}
	return s, true
}
