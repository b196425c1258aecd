package catalog

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/render"
	"codex-node/nodecmd/request"
	"codex-node/store/history"
	"codex-node/store/rawjson"
	"codex-node/store/rollout"
)

// The line that ends a turn reads at most this many of the turn's file changes, and
// this many bytes of them. Beyond that it says that there may be more files.
const (
	maxEndingChanges = 500
	maxEndingBytes   = 4 << 20
)

// An itemReader renders the entries of one history.
type itemReader struct {
	history *history.History
	folder  string
	// permit may be nil. It is told of each item before that is read, on top of heldBytes.
	permit    *request.Permit
	heldBytes int
}

// read renders an entry's item, or else its turn's ending.
func (r *itemReader) read(ctx context.Context, entry history.Entry) (TranscriptItem, error) {
	var content jsontext.Value
	var err error
	if entry.Item != nil {
		content, err = r.content(ctx, *entry.Item)
	} else {
		content, err = r.ending(ctx, entry)
	}
	if err != nil {
		return TranscriptItem{}, err
	}
	item := TranscriptItem{Entry: render.ItemIn(r.folder, content)}
	item.ID = cutID(item.ID)
	if entry.Whole != nil { // the text has only its first part
		content, err = r.content(ctx, *entry.Whole)
		if err != nil {
			return TranscriptItem{}, err
		}
	}
	item.Raw, _ = rawjson.Fit(content, maxRawBytes)
	return item, nil
}

func (r *itemReader) content(ctx context.Context, item rollout.Item) (jsontext.Value, error) {
	if err := r.permit.Reserve(int64(r.heldBytes) + item.Size()); err != nil {
		return nil, err
	}
	return r.history.ReadItem(ctx, item)
}

// isRepeat reports whether an entry only repeats the one before it. Scripts still get it,
// since it is one of Codex's items.
func isRepeat(entry history.Entry) bool { return entry.Item != nil && entry.Item.Repeat }

// hasEnding reports whether a line follows the turn's last item. The items from before
// a thread's first turn come in a turn with no id.
func hasEnding(turn rollout.Turn) bool {
	return turn.Status != rollout.InProgress && turn.ID != ""
}

func (r *itemReader) ending(ctx context.Context, entry history.Entry) (jsontext.Value, error) {
	turn := entry.Turn
	ending := render.Ending{TurnID: cutID(turn.ID), Status: turn.Status, Error: turn.Error, Unended: entry.Unended}
	ending.At, ending.Duration = timesOf(turn)
	var changes []jsontext.Value
	var size int64
	for _, item := range slices.Backward(turn.Items) {
		if !item.Change || !item.InTranscript() {
			continue
		}
		size += item.Size()
		if len(changes) == maxEndingChanges || size > maxEndingBytes {
			ending.MoreFiles = true
			break
		}
		content, err := r.content(ctx, item)
		if err != nil {
			return nil, err
		}
		changes = append(changes, content)
	}
	slices.Reverse(changes)
	ending.Files = render.Files(r.folder, changes)
	return ending.Item(), nil
}

// timesOf returns when a turn ended and how long it took. Either is zero if the rollout
// does not tell. Codex's own times count only beside its duration, since a migration
// makes them up for a turn that has none.
func timesOf(turn rollout.Turn) (at time.Time, took time.Duration) {
	if turn.CompletedAt != nil && turn.DurationMs != nil {
		return time.Unix(*turn.CompletedAt, 0), time.Duration(max(*turn.DurationMs, 0)) * time.Millisecond
	}
	if turn.FirstAt.IsZero() {
		return turn.LastAt, 0
	}
	// A fork copies old records with new times, all within a moment, which this leaves out.
	return turn.LastAt, max(turn.LastAt.Sub(turn.FirstAt).Truncate(time.Second), 0)
}

// Changes returns each file that a thread's patches changed, in the order of the first change.
func (c *Catalog) Changes(ctx context.Context, thread Row) ([]render.File, error) {
	var changes []jsontext.Value
	err := c.History.Read(ctx, thread.ThreadID, func(h *history.History) error {
		changes = nil
		for entry := range h.Transcript(h.Newest()) {
			if entry.Item == nil || !entry.Item.Change {
				continue
			}
			content, err := h.ReadItem(ctx, *entry.Item)
			if err != nil {
				return err
			}
			changes = append(changes, content)
		}
		return nil
	})
	slices.Reverse(changes)
	return render.Files(thread.Cwd, changes), Explain(err)
}
