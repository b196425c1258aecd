package catalog

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/request"
	"codex-node/store/history"
	"codex-node/store/rawjson"
	"codex-node/store/rollout"
)

const (
	// maxErrorBytes bounds a turn's error, which can quote a whole response.
	maxErrorBytes = 1 << 20
	// minItemBytes is the least that an item is cut to. If a turn has too many
	// even for that, the middle ones are left to the transcript.
	minItemBytes = 1 << 10
	// turnOverhead is more bytes than the names and numbers of a turn take.
	turnOverhead = 512
)

type turnsPage struct {
	Data            []listedTurn `json:"data"`
	NextCursor      string       `json:"nextCursor,omitzero"`
	BackwardsCursor string       `json:"backwardsCursor,omitzero"`

	size int // at least its length once escaped
}

// listedTurn is a turn as Codex's app server gives it.
type listedTurn struct {
	ID           string           `json:"id"`
	Status       string           `json:"status"`
	Error        jsontext.Value   `json:"error"`
	StartedAt    *int64           `json:"startedAt"`
	CompletedAt  *int64           `json:"completedAt"`
	DurationMs   *int64           `json:"durationMs"`
	RootTurnID   *string          `json:"rootTurnId,omitzero"`
	ClientTurnID *string          `json:"clientTurnId,omitzero"`
	ItemsView    string           `json:"itemsView"`
	Items        []jsontext.Value `json:"items"`

	size int // at least its length once escaped
}

// ListTurns answers codex.appServer.thread.turns.list.v1.
func (c *Catalog) ListTurns(ctx context.Context, params []byte, permit *request.Permit) (jsontext.Value, error) {
	query, err := parseHistoryQuery(params, permit)
	if err != nil {
		return nil, err
	}
	var page turnsPage
	scope := scope{"turns", query.ThreadID}
	err = c.read(ctx, query, scope, func(h *history.History, from history.Place) error {
		page = turnsPage{}
		for turn := range h.Turns(from) {
			if len(page.Data) == 0 {
				page.BackwardsCursor = scope.encodePlace(h.PlaceOf(turn))
			}
			added, err := page.add(ctx, h, turn, query)
			if err != nil {
				return err
			}
			if !added {
				page.NextCursor = scope.encodePlace(h.PlaceOf(turn))
				break
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return encodePage(page, page.size)
}

// add adds a turn unless the page is full. The first turn is shortened until it
// fits, or all that is older would be out of reach.
func (p *turnsPage) add(ctx context.Context, h *history.History, turn rollout.Turn, query HistoryQuery) (added bool, err error) {
	if len(p.Data) == query.Limit {
		return false, nil
	}
	var items []rollout.Item
	var recordBytes int64
	for _, item := range turn.Items {
		if item.Listed() {
			items = append(items, item)
			recordBytes += item.Size()
		}
	}
	if err := query.Permit.Reserve(int64(p.size)+recordBytes); err != nil {
		return false, err
	}

	listed, space := newListedTurn(turn), maxPageBytes-p.size
	fits, err := listed.addWhole(ctx, h, items, space)
	if err != nil {
		return false, err
	}
	if !fits {
		if len(p.Data) > 0 {
			return false, nil
		}
		listed = newListedTurn(turn)
		if err := listed.addShortened(ctx, h, items, space); err != nil {
			return false, err
		}
	}
	p.Data = append(p.Data, listed)
	p.size += listed.size
	return true, nil
}

// newListedTurn returns a turn without its items.
func newListedTurn(turn rollout.Turn) listedTurn {
	t := listedTurn{
		ID: cutID(turn.ID), Status: turn.Status, Error: shorten(turn.Error, maxErrorBytes),
		StartedAt: turn.StartedAt, CompletedAt: turn.CompletedAt, DurationMs: turn.DurationMs, ItemsView: "full",
	}
	t.size = turnOverhead + escapedTextSize(t.ID) + escapedSize(t.Error)
	if turn.RootTurnID != nil {
		t.RootTurnID = new(cutID(*turn.RootTurnID))
		t.size += escapedTextSize(*t.RootTurnID)
	}
	if turn.ClientTurnID != nil {
		t.ClientTurnID = new(cutID(*turn.ClientTurnID))
		t.size += escapedTextSize(*t.ClientTurnID)
	}
	return t
}

func (t *listedTurn) addItem(item jsontext.Value) {
	t.Items = append(t.Items, item)
	t.size += escapedSize(item) + len(",")
}

// addWhole adds the items as they are, and stops once the turn is over space bytes.
func (t *listedTurn) addWhole(ctx context.Context, h *history.History, items []rollout.Item, space int) (fits bool, err error) {
	for _, item := range items {
		content, err := h.ReadItem(ctx, item)
		if err != nil {
			return false, err
		}
		t.addItem(content)
		if t.size > space {
			break
		}
	}
	return t.size <= space, nil
}

// addShortened cuts the largest items to one size, the largest that lets the turn
// fit in space bytes. It reads each item twice, so as never to hold them all whole.
func (t *listedTurn) addShortened(ctx context.Context, h *history.History, items []rollout.Item, space int) error {
	space -= t.size + escapedTextSize(t.ID) + minItemBytes // the last two are for gapItem
	gapAt, total := -1, len(items)
	if most := space / minItemBytes; total > most {
		gapAt = most / 2
		items = slices.Concat(items[:gapAt], items[total-gapAt:])
	}
	sizes := make([]int, len(items))
	for i, item := range items {
		content, err := h.ReadItem(ctx, item)
		if err != nil {
			return err
		}
		sizes[i] = escapedSize(content)
	}
	share := rawjson.FairShare(sizes, space-len(items)*len(","))
	for i, item := range items {
		if i == gapAt {
			t.addItem(gapItem(t.ID, total-len(items)))
		}
		content, err := h.ReadItem(ctx, item)
		if err != nil {
			return err
		}
		t.addItem(shorten(content, share))
	}
	return nil
}

// gapItem stands in for the middle items of a turn. It is a message, which every
// reader can show.
func gapItem(turnID string, count int) jsontext.Value {
	message := fmt.Sprintf("… [%d items left out]", count)
	return jsontext.Value(rawjson.Typed("agentMessage").Text("id", turnID+":gap").Text("text", message).Value())
}

// shorten makes a value fit limit bytes once escaped.
func shorten(value jsontext.Value, limit int) jsontext.Value {
	size := escapedSize(value)
	if size <= limit {
		return value
	}
	// First assume that what is kept has about as many escapes as the whole.
	estimate := int(int64(limit)*int64(len(value))/int64(size)) - limit/64
	if short, _ := rawjson.Fit(value, estimate); escapedSize(short) <= limit {
		return short
	}
	short, _ := rawjson.Fit(value, limit/2) // escaping at most doubles it
	return short
}
