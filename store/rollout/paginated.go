package rollout

import (
	"cmp"

	"codex-node/store/rollout/internal/record"
)

// project takes in the next record of a paginated rollout, as Codex does to fill
// its history database. Every record names its turn, and whole items are recorded.
func (x *index) project(f *fact) {
	// Cursors rely on the order, also where a damaged file has lost it.
	f.ordinal = max(f.ordinal, x.lastOrdinal+1)
	x.lastOrdinal = f.ordinal

	at, known := x.byID[f.turnID]
	if !known {
		at = x.appendTurn(&turn{Turn: Turn{ID: f.turnID}, rowless: true})
	}
	t := x.edit(at)
	if f.kind == record.ItemCompleted {
		x.put(t, f, slot{key: f.key})
		return
	}

	head := *f.turn
	x.weight += int64(len(head.Error))
	switch {
	case t.rowless:
		// A turn takes its place from the first record that starts or ends it.
		head.Ordinal = f.ordinal
		t.Turn, t.rowless = head, false
		if last := len(x.turns) - 1; at != last {
			x.turns[at] = nil
			x.turns = append(x.turns, t)
			x.byID[t.ID] = last + 1
		}
	case t.Status == InProgress: // a turn's first ending is final
		head.Ordinal = t.Ordinal
		head.RootTurnID, head.ClientTurnID = cmp.Or(t.RootTurnID, head.RootTurnID), cmp.Or(t.ClientTurnID, head.ClientTurnID)
		t.Turn = head
	}
}
