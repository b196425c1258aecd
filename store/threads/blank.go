package threads

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"codex-node/store"
	"codex-node/store/rollout"
	"codex-node/store/sqlite"
	"codex-node/store/text"
)

// A blank row is one whose preview is empty. Codex hides them all, since most are of
// threads that never had a turn. But a thread also gets one if its first message is
// only an attachment, or comes from another thread, and those we list.
//
// Codex's indexes of the list leave blank rows out, so a page's query cannot have them
// without reading every row that it passes. Instead the scanner, which looks up each
// rollout's row once in any case, reads the titles of the blank ones from their files.
// Those rows are fetched by id while they are few, and otherwise looked for among
// the rows that a page spans.

// blankRowTitle returns what to call a thread with a blank row, or "" to hide it.
func (v *view) blankRowTitle(ctx context.Context, file string) (string, error) {
	summary, err := rollout.ReadSummary(ctx, v.list.home.Path(file))
	if err != nil {
		return "", err
	}
	preview, hasOwnTurns, err := v.firstPreview(ctx, file, summary)
	if !hasOwnTurns {
		return "", err
	}
	return strings.Clone(text.OneLine(preview, MaxLabel)), nil
}

// readBlankRows returns the next n of the listed threads that have a blank row, or
// at least those that come before the end of the other rows.
func (v *view) readBlankRows(ctx context.Context, after Position, others batch, n int) (batch, error) {
	if !v.db.Ready || len(v.rowless.blankTitles) == 0 {
		return batch{}, nil
	}
	if len(v.rowless.blankTitles) > MaxBatch {
		earliest := int64(math.MinInt64)
		if others.more {
			earliest = others.end.RecencyMs
		}
		return v.readPage(ctx, v.newBlankThread, v.queries().blankPage, after, n, earliest)
	}
	if v.blankRows == nil {
		var ids []string
		for file := range v.rowless.blankTitles {
			id, _, _ := store.ParseRolloutName(file)
			ids = append(ids, id)
		}
		list, err := json.Marshal(ids)
		if err != nil {
			return batch{}, err
		}
		v.blankRows = []*Thread{}
		err = v.db.Query(ctx, func(r sqlite.Row) {
			if thread := v.newBlankThread(r); thread != nil {
				v.blankRows = append(v.blankRows, thread)
			}
		}, v.queries().blank, string(list))
		if err != nil {
			return batch{}, err
		}
		slices.SortFunc(v.blankRows, inListOrder)
	}
	return batchAfter(v.blankRows, after, n), nil
}

// newBlankThread returns nil if the scanner has found no title or the row is of no use.
func (v *view) newBlankThread(r sqlite.Row) *Thread {
	title := v.rowless.blankTitles[store.Rebase(r.Text(colPath))]
	if title == "" {
		return nil
	}
	return v.newThread(r, title)
}
