package catalog

import (
	"context"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/render"
	"codex-node/nodecmd/request"
	"codex-node/store/history"
	"codex-node/store/rawjson"
)

const (
	// maxRawBytes bounds the Codex item beside each text. The sidebar never shows
	// it, and long command output would otherwise be most of a page.
	maxRawBytes = 32 << 10
	// itemOverhead is more bytes than the names and the type of a TranscriptItem take.
	itemOverhead = 128
)

// TranscriptItem is an item of Codex's, or a mark of ours. It encodes as the
// Gateway expects it.
type TranscriptItem struct {
	render.Entry
	// Raw is the item that Entry shows, with very long strings shortened.
	Raw jsontext.Value `json:"raw"`
}

// TranscriptPage is a page of a transcript, newest item first.
type TranscriptPage struct {
	Items []TranscriptItem `json:"items"`
	// NextCursor leads to older items, and is empty if there are none.
	NextCursor string `json:"nextCursor,omitzero"`

	size int // at least its length once escaped
}

// ReadTranscript answers codex.sessionCatalog.transcript.read.v1.
func (c *Catalog) ReadTranscript(ctx context.Context, params []byte, permit *request.Permit) (jsontext.Value, error) {
	query, err := parseHistoryQuery(params, permit)
	if err != nil {
		return nil, err
	}
	page, err := c.Transcript(ctx, query)
	if err != nil {
		return nil, err
	}
	out := newPageBuffer(page.size)
	err = json.MarshalWrite(out, page, pageOptions)
	return out.Bytes(), Explain(err)
}

// Transcript returns a page of a thread as people read it.
func (c *Catalog) Transcript(ctx context.Context, query HistoryQuery) (TranscriptPage, error) {
	var page TranscriptPage
	scope := scope{"transcript", query.ThreadID}
	err := c.read(ctx, query, scope, func(h *history.History, from history.Place) error {
		page = TranscriptPage{}
		// A cursor names the last of Codex's own items read in its turn, since a
		// migration keeps the ids of those alone.
		turn, lastListedID := from.Turn, from.AfterItemID
		for entry := range h.Transcript(from) {
			if entry.Place.Turn != turn {
				turn, lastListedID = entry.Place.Turn, ""
			}
			if entry.Item == nil && !render.HasEnding(entry.Turn.Status) {
				continue
			}
			added, err := page.add(ctx, h, entry, query)
			if err != nil {
				return err
			}
			if !added {
				entry.Place.AfterItemID = lastListedID
				page.NextCursor = scope.encodePlace(entry.Place)
				break
			}
			if entry.Item != nil && entry.Item.IsCodexItem() {
				lastListedID = page.Items[len(page.Items)-1].ID
			}
		}
		return nil
	})
	return page, err
}

// add renders an entry and adds it, unless the page is full.
func (p *TranscriptPage) add(ctx context.Context, h *history.History, entry history.Entry, query HistoryQuery) (added bool, err error) {
	if len(p.Items) == query.Limit {
		return false, nil
	}
	content, err := p.readEntry(ctx, h, entry, query.Permit)
	if err != nil {
		return false, err
	}
	item := TranscriptItem{Entry: render.Item(content)}
	item.ID = cutID(item.ID)
	if entry.Whole != nil { // the text has only its first part
		content, err = h.ReadItem(ctx, *entry.Whole)
		if err != nil {
			return false, err
		}
	}
	item.Raw, _ = rawjson.Fit(content, maxRawBytes)

	size := itemOverhead + escapedTextSize(item.ID) + escapedTextSize(item.Text) + escapedSize(item.Raw)
	if len(p.Items) > 0 && p.size+size > maxPageBytes {
		return false, nil
	}
	p.Items = append(p.Items, item)
	p.size += size
	return true, nil
}

// readEntry returns an entry's item, or else one of our own for its turn's ending.
func (p *TranscriptPage) readEntry(ctx context.Context, h *history.History, entry history.Entry, permit *request.Permit) (jsontext.Value, error) {
	if entry.Item == nil {
		turn := entry.Turn
		unended := turn.StartedAt != nil && turn.CompletedAt == nil
		return render.EndingItem(cutID(turn.ID), turn.Status, turn.Error, unended), nil
	}
	if err := permit.Reserve(int64(p.size) + entry.Item.Size()); err != nil {
		return nil, err
	}
	return h.ReadItem(ctx, *entry.Item)
}
