package catalog

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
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
	// maxRecordCopies is how many times an item's records repeat its text at most, as
	// those of a command do its output.
	maxRecordCopies = 4
	// turnOverhead is more bytes than the names and numbers of a turn take.
	turnOverhead = 512
)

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
	var page *bytes.Buffer
	scope := scope{"turns", query.ThreadID}
	err = c.read(ctx, query, scope, func(h *history.History, from history.Place) error {
		// One turn more than the limit tells whether the thread goes on.
		var turns []rollout.Turn
		for turn := range h.Turns(from) {
			turns = append(turns, turn)
			if len(turns) > query.Limit {
				break
			}
		}
		wanted := turns[:min(len(turns), query.Limit)]
		size := estimateSize(wanted)
		if err := permit.Reserve(int64(size)); err != nil {
			return err
		}

		// Each turn is written as soon as it is read, or a page would be in memory twice.
		page = newPageBuffer(size)
		encoder := jsontext.NewEncoder(page, pageOptions)
		if err := writeTokens(encoder, jsontext.BeginObject, jsontext.String("data"), jsontext.BeginArray); err != nil {
			return err
		}
		count, err := writeTurns(ctx, encoder, h, wanted)
		if err != nil {
			return err
		}
		end := []jsontext.Token{jsontext.EndArray}
		if count < len(turns) {
			end = append(end, jsontext.String("nextCursor"), jsontext.String(scope.encodePlace(h.PlaceOf(turns[count]))))
		}
		if count > 0 {
			end = append(end, jsontext.String("backwardsCursor"), jsontext.String(scope.encodePlace(h.PlaceOf(turns[0]))))
		}
		return writeTokens(encoder, append(end, jsontext.EndObject)...)
	})
	if err != nil {
		return nil, err
	}
	return bytes.TrimSpace(page.Bytes()), nil // the encoder ends with a line feed
}

func writeTokens(encoder *jsontext.Encoder, tokens ...jsontext.Token) error {
	for _, token := range tokens {
		if err := encoder.WriteToken(token); err != nil {
			return err
		}
	}
	return nil
}

// estimateSize returns about the most that a page of these turns can take.
func estimateSize(turns []rollout.Turn) int {
	var size int64
	for _, turn := range turns {
		size += turnOverhead + int64(len(turn.Error))
		for _, item := range turn.Items {
			if item.Listed() {
				size += item.Size()
			}
		}
	}
	return int(min(size, maxPageBytes))
}

// writeTurns writes turns while they fit in a page, and returns how many did. The
// first is shortened until it fits, or all that is older would be out of reach.
func writeTurns(ctx context.Context, encoder *jsontext.Encoder, h *history.History, turns []rollout.Turn) (count int, err error) {
	space := maxPageBytes
	for i, turn := range turns {
		items := slices.DeleteFunc(slices.Clone(turn.Items), func(item rollout.Item) bool { return !item.Listed() })
		listed := newListedTurn(turn)
		fits, err := listed.addWhole(ctx, h, items, space)
		if err != nil {
			return 0, err
		}
		if !fits && i > 0 {
			return i, nil
		}
		if !fits {
			listed = newListedTurn(turn)
			if err := listed.addShortened(ctx, h, items, space); err != nil {
				return 0, err
			}
		}
		if err := json.MarshalEncode(encoder, &listed); err != nil {
			return 0, err
		}
		space -= listed.size
	}
	return len(turns), nil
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
	var unread int64
	for _, item := range items {
		unread += item.Size()
	}
	for _, item := range items {
		// Reading large items only to find that they do not fit would hold several at once.
		if int64(t.size)+unread/maxRecordCopies > int64(space) {
			return false, nil
		}
		unread -= item.Size()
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
// fit in space bytes. It reads each item twice, so as never to hold them all whole,
// and only the beginning of one that has many megabytes.
func (t *listedTurn) addShortened(ctx context.Context, h *history.History, items []rollout.Item, space int) error {
	space -= t.size + escapedTextSize(t.ID) + minItemBytes // the last two are for gapItem
	gapAt, total := -1, len(items)
	if most := space / minItemBytes; total > most {
		gapAt = most / 2
		items = slices.Concat(items[:gapAt], items[total-gapAt:])
	}
	sizes := make([]int, len(items))
	for i, item := range items {
		content, err := h.ReadItem(ctx, item.Brief())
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
		content, err := h.ReadItem(ctx, item.Brief())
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
