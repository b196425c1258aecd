package rollout

import (
	"cmp"

	"codex-node/store/rollout/internal/record"
)

// applyPaginated indexes the next record of a paginated rollout, in which every
// record names its turn and each item is recorded whole.
func (x *index) applyPaginated(info *recordInfo) {
	// Cursors rely on the order, also where a damaged file has lost it.
	if info.ordinal <= x.lastOrdinal {
		info.ordinal, x.renumbered = x.lastOrdinal+1, true
	}
	x.lastOrdinal = info.ordinal
	if !info.hasTurnID {
		if info.kind != record.ItemCompleted {
			return
		}
		info.turnID = x.lastTurnID
	}
	x.lastTurnID = info.turnID

	at, known := x.byID[info.turnID]
	if !known {
		at = x.appendTurn(&indexedTurn{Turn: Turn{ID: info.turnID}, unstarted: true, fromStart: info.kind == record.TurnStarted})
	}
	t := x.edit(at)
	if info.kind == record.ItemCompleted {
		x.putItem(t, info, Item{key: info.key})
		return
	}

	head := *info.turn
	head.Items = t.Items
	if head.Error != nil {
		head.ErrorRecord = info.span
	}
	x.memory += int64(len(head.Error))
	switch {
	case t.unstarted:
		// A turn takes its place from the first record that starts or ends it.
		head.Ordinal = info.ordinal
		t.Turn, t.unstarted = head, false
		if last := len(x.turns) - 1; at != last {
			x.turns[at] = nil
			x.turns = append(x.turns, t)
			x.byID[t.ID] = last + 1
		}
	case t.Status == InProgress: // a turn's first ending is final
		head.Ordinal = t.Ordinal
		head.RootTurnID = cmp.Or(t.RootTurnID, head.RootTurnID)
		head.ClientTurnID = cmp.Or(t.ClientTurnID, head.ClientTurnID)
		t.Turn = head
	}
}
