package threads

import (
	"context"
	"maps"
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
// Those few rows are then fetched by id.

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

// readBlankRows returns the next n of the listed threads that have a blank row.
func (v *view) readBlankRows(ctx context.Context, after Position, n int) (batch, error) {
	if v.blankRows == nil && v.db.Ready && len(v.rowless.blankTitles) > 0 {
		var ids []string
		for file := range maps.Keys(v.rowless.blankTitles) {
			id, _, _ := store.ParseRolloutName(file)
			ids = append(ids, id)
		}
		list, err := json.Marshal(ids)
		if err != nil {
			return batch{}, err
		}
		v.blankRows = []*Thread{}
		err = v.db.Query(ctx, func(r sqlite.Row) {
			title := v.rowless.blankTitles[store.Rebase(r.Text(colPath))]
			if thread := v.newBlankThread(r, title); thread != nil {
				v.blankRows = append(v.blankRows, thread)
			}
		}, newQueries(v.db).blank, string(list))
		if err != nil {
			return batch{}, err
		}
		slices.SortFunc(v.blankRows, inListOrder)
	}
	return batchAfter(v.blankRows, after, n), nil
}

// newBlankThread returns nil if the title is empty or the row is of no use.
func (v *view) newBlankThread(r sqlite.Row, title string) *Thread {
	position, ok := positionOf(r)
	if !ok || title == "" {
		return nil
	}
	return v.newThread(position, r, title)
}
