package catalog

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/request"
	"codex-node/store/history"
	"codex-node/store/jsoncut"
	"codex-node/store/text"
)

const (
	// maxErrorBytes bounds a turn's error, which can quote a whole response.
	maxErrorBytes = 1 << 20
	// maxTurnTextBytes bounds a turn's ids and status, which are short unless damaged.
	maxTurnTextBytes = 4 << 10
	// minItemBytes is the least that an item is cut to. If a turn has too many
	// even for that, the middle ones are left to the transcript.
	minItemBytes = 1 << 10
	// These allow for what a turn and an item add to their stored size.
	turnSlack = 512
	itemSlack = history.MaxTimesBytes
)

// plannedTurn is a turn whose items are not yet read.
type plannedTurn struct {
	history.Turn
	items []history.ItemRef
}

// ListTurns answers codex.appServer.thread.turns.list.v1.
func (c *Catalog) ListTurns(ctx context.Context, params []byte) (payload jsontext.Value, err error) {
	query, err := parseHistoryQuery(params)
	if err != nil {
		return nil, err
	}
	scope := scope{"turns", query.ThreadID}
	err = c.read(ctx, query, scope, func(h *history.History, from history.Place) error {
		turns, count, size, err := planTurns(ctx, h, from, query.Limit)
		if err != nil {
			return err
		}
		if err := request.Reserve(ctx, size); err != nil {
			return err
		}
		page := turnPage{json: append(make([]byte, 0, size+2*turnSlack), `{"data":[`...)}
		if count, err = page.fill(ctx, turns[:count]); err != nil {
			return err
		}
		var next, backwards string
		if count > 0 {
			backwards = scope.encodePlace(h.PlaceOf(turns[0].Turn))
		}
		if count < len(turns) {
			next = scope.encodePlace(h.PlaceOf(turns[count].Turn))
		}
		payload = closePage(page.json, next, backwards)
		return nil
	})
	return payload, err
}

// planTurns returns the count turns that should fit a page, and their size. One
// more follows them if the thread goes on.
func planTurns(ctx context.Context, h *history.History, from history.Place, limit int) (turns []plannedTurn, count int, size int64, err error) {
	for turn, err := range h.Turns(ctx, from, limit+1) {
		if err != nil {
			return nil, 0, 0, err
		}
		if turns = append(turns, plannedTurn{Turn: turn}); count == limit {
			break
		}
		if turns[count].items, err = h.Items(ctx, turn); err != nil {
			return nil, 0, 0, err
		}
		grown := size + turnSlack
		for _, item := range turns[count].items {
			grown += item.Size + itemSlack
		}
		if grown > maxPageBytes && count > 0 {
			break
		}
		count, size = count+1, grown
	}
	return turns, count, min(size, maxPageBytes), nil
}

// turnPage is a reply in the making.
type turnPage struct {
	json []byte
	size int // of json, once escaped
}

// fill adds turns while they fit, and returns how many did. The first always
// does, or all that is older would be out of reach.
func (p *turnPage) fill(ctx context.Context, turns []plannedTurn) (int, error) {
	for i, turn := range turns {
		before := *p
		fits, err := p.addWhole(ctx, turn)
		if err != nil {
			return 0, err
		}
		if fits {
			continue
		}
		if *p = before; i > 0 {
			return i, nil
		}
		return 1, p.addShortened(ctx, turn)
	}
	return len(turns), nil
}

func (p *turnPage) addWhole(ctx context.Context, turn plannedTurn) (fits bool, err error) {
	p.open(turn.Turn)
	for i := range turn.items {
		item, err := turn.items[i].Read(ctx)
		if err != nil || p.size+len(item.Body()) > maxPageBytes {
			return false, err
		}
		p.add(item)
	}
	p.close()
	return p.size <= maxPageBytes, nil
}

// addShortened cuts a turn's largest items to one size, the largest that lets
// the turn fit. It reads each item twice, so as never to hold them all.
func (p *turnPage) addShortened(ctx context.Context, turn plannedTurn) error {
	p.open(turn.Turn)
	room := maxPageBytes - p.size - maxTurnTextBytes*2*6 // the marker's id may be all escapes
	items, gap := turn.items, -1
	if most := room / minItemBytes; len(items) > most {
		gap = most / 2
		items = slices.Concat(items[:gap], items[len(items)-gap:])
	}
	sizes := make([]int, len(items))
	for i := range items {
		item, err := items[i].Read(ctx)
		if err != nil {
			return err
		}
		sizes[i] = escapedSize(item.Body()) + history.MaxTimesBytes
	}
	share := fairShare(sizes, room-len(items))
	for i := range items {
		if i == gap {
			p.add(history.LeftOut(turnText(turn.ID)+":gap", fmt.Sprintf("%d items", len(turn.items)-len(items))))
		}
		item, err := items[i].Read(ctx)
		if err != nil {
			return err
		}
		p.add(item.WithBody(shorten(item.Body(), share-history.MaxTimesBytes)))
	}
	p.close()
	return nil
}

// fairShare returns the highest cap on sizes that keeps their sum within room.
func fairShare(sizes []int, room int) int {
	slices.Sort(sizes)
	for i, size := range sizes {
		if share := room / (len(sizes) - i); size > share {
			return share
		}
		room -= size
	}
	return math.MaxInt
}

// shorten makes an item fit limit bytes once escaped.
func shorten(item jsontext.Value, limit int) jsontext.Value {
	size := escapedSize(item)
	if size <= limit {
		return item
	}
	// What is kept may be richer in escapes than the whole, but at most doubles.
	if short, _ := jsoncut.Fit(item, int(int64(limit)*int64(len(item))/int64(size))-limit/64); escapedSize(short) <= limit {
		return short
	}
	short, _ := jsoncut.Fit(item, limit/2)
	return short
}

func turnText(s string) string { return text.Head(s, maxTurnTextBytes) }

// open starts a turn. Its items come last, so that its size is known before them.
func (p *turnPage) open(turn history.Turn) {
	out := appendString(appendComma(p.json), `{"id":`, turnText(turn.ID))
	out = appendString(out, `,"status":`, turnText(turn.Status))
	if out = append(out, `,"error":`...); turn.Error == nil {
		out = append(out, "null"...)
	} else {
		out = append(out, shorten(turn.Error, maxErrorBytes)...)
	}
	out = appendNullable(out, `,"startedAt":`, turn.StartedAt)
	out = appendNullable(out, `,"completedAt":`, turn.CompletedAt)
	out = appendNullable(out, `,"durationMs":`, turn.DurationMs)
	if turn.RootTurnID != nil {
		out = appendString(out, `,"rootTurnId":`, turnText(*turn.RootTurnID))
	}
	if turn.ClientTurnID != nil {
		out = appendString(out, `,"clientTurnId":`, turnText(*turn.ClientTurnID))
	}
	p.extend(append(out, `,"itemsView":"full","items":[`...))
}

func appendNullable(dst []byte, key string, value *int64) []byte {
	if value == nil {
		return append(append(dst, key...), "null"...)
	}
	return appendInt(dst, key, *value)
}

func (p *turnPage) add(item history.Item) { p.extend(item.AppendJSON(appendComma(p.json))) }

func (p *turnPage) close() { p.extend(append(p.json, "]}"...)) }

// extend takes the page with something appended.
func (p *turnPage) extend(longer []byte) {
	p.json, p.size = longer, p.size+escapedSize(longer[len(p.json):])
}
