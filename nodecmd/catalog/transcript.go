package catalog

import (
	"context"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/render"
	"codex-node/nodecmd/request"
	"codex-node/store/history"
	"codex-node/store/jsoncut"
	"codex-node/store/threads"
)

// maxRawBytes bounds the Codex item beside each text. The sidebar never shows
// it, and long command output would otherwise be most of a page.
const maxRawBytes = 32 << 10

// addedPrefix starts the id of an item that Codex leaves out of a legacy thread,
// and which a migration therefore does not keep.
const addedPrefix = "added-"

// TranscriptItem is an item of Codex's, or a mark of ours. It encodes as the
// Gateway expects it.
type TranscriptItem struct {
	render.Entry
	// Raw is the item that Entry shows, with very long strings shortened.
	Raw jsontext.Value
}

// TranscriptPage is a page of a transcript, newest item first.
type TranscriptPage struct {
	Items []TranscriptItem
	// NextCursor leads to older items, and is empty if there are none.
	NextCursor string
}

// ReadTranscript answers codex.sessionCatalog.transcript.read.v1.
func (c *Catalog) ReadTranscript(ctx context.Context, params []byte) (jsontext.Value, error) {
	query, err := parseHistoryQuery(params)
	if err != nil {
		return nil, err
	}
	page, err := c.Transcript(ctx, query)
	if err != nil {
		return nil, err
	}
	size := turnSlack
	for _, item := range page.Items {
		size += len(item.Text) + len(item.Text)/8 + len(item.Raw) + 2*itemSlack
	}
	out := append(make([]byte, 0, size), `{"items":[`...)
	for i := range page.Items {
		out = page.Items[i].appendJSON(appendComma(out))
	}
	return closePage(out, page.NextCursor, ""), nil
}

// Transcript returns a page of a thread as people read it.
func (c *Catalog) Transcript(ctx context.Context, query HistoryQuery) (page TranscriptPage, err error) {
	scope := scope{"transcript", query.ThreadID}
	err = c.read(ctx, query, scope, func(h *history.History, from history.Place) error {
		page = TranscriptPage{}
		size, afterID, turn := 0, from.AfterItemID, from.Turn
		for entry, err := range h.Transcript(ctx, from, min(query.Limit, threads.MaxBatch)+1) {
			if err != nil {
				return err
			}
			if entry.Place.Turn != turn {
				afterID, turn = "", entry.Place.Turn
			}
			var raw jsontext.Value
			if entry.Item == nil {
				var marked bool
				unended := entry.Turn.StartedAt != nil && entry.Turn.CompletedAt == nil
				if raw, marked = render.EndingItem(turnText(entry.Turn.ID), entry.Turn.Status, entry.Turn.Error, unended); !marked {
					continue
				}
			}
			if len(page.Items) < query.Limit {
				item, err := newTranscriptItem(ctx, entry, raw, size)
				if err != nil {
					return err
				}
				if size += item.escapedSize(); size <= maxPageBytes || len(page.Items) == 0 {
					page.Items = append(page.Items, item)
					if entry.Item != nil && !strings.HasPrefix(item.ID, addedPrefix) {
						afterID = item.ID
					}
					continue
				}
			}
			entry.Place.AfterItemID = afterID
			page.NextCursor = scope.encodePlace(entry.Place)
			break
		}
		return nil
	})
	return page, err
}

// newTranscriptItem renders an entry's item, or else its ending.
func newTranscriptItem(ctx context.Context, entry history.Entry, ending jsontext.Value, pageBytes int) (item TranscriptItem, err error) {
	source := history.Item{}.WithBody(ending)
	if entry.Item != nil {
		if err := request.Reserve(ctx, int64(pageBytes)+entry.Item.Size); err != nil {
			return item, err
		}
		if source, err = entry.Item.Read(ctx); err != nil {
			return item, err
		}
	}
	item.Entry = render.Item(source.Body())
	item.ID = turnText(item.ID)
	raw, _ := jsoncut.Fit(source.Body(), maxRawBytes-history.MaxTimesBytes)
	item.Raw = source.WithBody(raw).AppendJSON(make([]byte, 0, len(raw)+history.MaxTimesBytes))
	return item, nil
}

// escapedSize errs high by little: a control character takes 7 bytes once
// escaped twice, and a quote or backslash 4.
func (t *TranscriptItem) escapedSize() int {
	size := escapedSize(t.Raw) + 7*len(t.ID) + 2*itemSlack + len(t.Text)
	for i := range len(t.Text) {
		size += int(escapeGrowth[t.Text[i]])
	}
	return size
}

var escapeGrowth = [256]uint8{
	6, 6, 6, 6, 6, 6, 6, 6, 2, 2, 2, 6, 2, 2, 6, 6,
	6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6, 6,
	'"': 3, '\\': 3,
}

// MarshalJSON implements json.Marshaler.
func (t TranscriptItem) MarshalJSON() ([]byte, error) { return t.appendJSON(nil), nil }

func (t *TranscriptItem) appendJSON(dst []byte) []byte {
	dst = appendString(dst, `{"id":`, t.ID)
	dst = appendString(dst, `,"type":`, t.Type)
	dst = appendString(dst, `,"text":`, t.Text)
	if t.Truncated {
		dst = append(dst, `,"truncated":true`...)
	}
	return append(append(append(dst, `,"raw":`...), t.Raw...), '}')
}
