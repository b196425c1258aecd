package chat

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/request"
	"codex-node/store"
	"codex-node/store/search"
	"codex-node/store/text"
	"codex-node/store/threads"
)

const (
	defaultSessions = 10
	maxSessions     = 50
	// maxLineUnits is what Chat's list shows on a line.
	maxLineUnits = 140
	// readTimeout leaves a fifth of the Gateway's 15 s. A thread not read by then
	// is given by its title or its excerpt. searchBudget is the part that a filter may take.
	readTimeout  = 12 * time.Second
	searchBudget = 10 * time.Second
)

type sessionList struct {
	Sessions []session `json:"sessions"`
	// SearchTruncated says that the filter has not seen every thread.
	SearchTruncated bool `json:"searchTruncated,omitzero"`
}

type session struct {
	SessionID string    `json:"sessionId"`
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
	// LastMessage is the excerpt of a filter's match in the transcript. Without one it is
	// the last message, or the title if there is none or the thread cannot be read.
	LastMessage  string `json:"lastMessage,omitempty"`
	MessageCount int    `json:"messageCount"`
	Cwd          string `json:"cwd,omitempty"`

	title string
}

// List takes {limit?, filter?} and answers {sessions}: the sidebar's threads, newest
// first, or those that a search for the filter finds, best first. That search also
// looks at ids and folders.
func (c *Chat) List(ctx context.Context, params []byte) (jsontext.Value, error) {
	p := request.Parse(params)
	limit := p.Int("limit", 1, maxSessions, defaultSessions)
	filter := p.String("filter", threads.MaxCwd)
	if err := p.Err(); err != nil {
		return nil, err
	}
	reading, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	list, err := c.find(ctx, filter, limit)
	if err != nil {
		return nil, catalog.Explain(err)
	}
	for i := range list.Sessions {
		c.addMessages(reading, &list.Sessions[i])
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return json.Marshal(list, jsontext.AllowInvalidUTF8(true))
}

func (c *Chat) find(ctx context.Context, filter string, limit int) (list sessionList, err error) {
	// Chat's /codex resume passes a whole id as the filter. That is looked up in the list,
	// so that it neither waits for a search index nor makes one.
	isID := store.IsUUID(filter)
	if filter == "" || isID {
		list.Sessions, err = c.newest(ctx, strings.ToLower(filter), limit)
		unknownID := isID && len(list.Sessions) == 0 // which some thread's text may still hold
		if err != nil || !unknownID {
			return list, err
		}
	}
	page, err := c.catalog.Search(ctx, search.Query{Terms: search.Split(filter), MatchPlace: true, Limit: limit, Budget: searchBudget})
	if err != nil {
		return list, err
	}
	return listOf(page)
}

// listOf says in words when a search ran out of time, since Gateway 2026.9.5 ignores
// SearchTruncated and shows only the sessions or an error.
func listOf(page catalog.SearchPage) (list sessionList, err error) {
	for _, result := range page.Results {
		s := newSession(result.ThreadID, result.Title, result.Cwd, time.Unix(result.UpdatedAt, 0))
		if len(result.Matches) > 0 && result.Matches[0].ItemID != "" {
			s.LastMessage = result.Matches[0].Excerpt
		}
		list.Sessions = append(list.Sessions, s)
	}
	list.SearchTruncated = page.Unsearched+page.Unreadable > 0
	if page.Unsearched == 0 {
		return list, nil
	}
	if len(list.Sessions) == 0 {
		message := fmt.Sprintf("nothing is found so far, but %d threads are yet to be searched; try again shortly", page.Unsearched)
		return list, request.Unavailable(message, nil)
	}
	first := &list.Sessions[0]
	first.LastMessage = fmt.Sprintf("%d threads are yet to be searched; try again shortly. %s", page.Unsearched, cmp.Or(first.LastMessage, first.title))
	return list, nil
}

func (c *Chat) newest(ctx context.Context, idPrefix string, limit int) ([]session, error) {
	var found []session
	for t, err := range c.catalog.List.All(ctx, threads.Query{IDPrefix: idPrefix, Expected: limit}) {
		if err != nil {
			return nil, err
		}
		found = append(found, newSession(t.ID, t.Title, t.Cwd, t.UpdatedAt()))
		if len(found) == limit {
			break
		}
	}
	return found, nil
}

func newSession(id, title, cwd string, updated time.Time) session {
	s := session{SessionID: id, Cwd: cwd, title: text.OneLine(title, threads.MaxLabel)}
	if updated := updated.UTC(); updated.Year() >= 0 && updated.Year() <= 9999 { // what RFC 3339 can hold
		s.UpdatedAt = updated
	}
	return s
}

// addMessages fills in the last message and the count of messages, from the thread's history.
func (c *Chat) addMessages(ctx context.Context, s *session) {
	last, count := c.catalog.LastMessage(ctx, s.SessionID, math.MaxInt)
	s.LastMessage = text.Abbreviate(cmp.Or(s.LastMessage, last, s.title), maxLineUnits)
	s.MessageCount = count
}
