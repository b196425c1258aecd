package rollout

import (
	"cmp"

	"codex-node/store/rollout/internal/record"
)

// applyPaginated indexes the next record of a paginated rollout, in which every
// event names its turn and each item is recorded whole.
func (x *index) applyPaginated(info *recordInfo) {
	// Cursors rely on the order, also where a damaged file has lost it.
	if info.ordinal <= x.lastOrdinal {
		info.ordinal, x.renumbered = x.lastOrdinal+1, true
	}
	x.lastOrdinal = info.ordinal
	if info.added {
		x.add(info)
	} else {
		x.applyToTurn(info)
	}
	if x.turns[x.current].Status == InProgress {
		x.noteTime(info)
	}
}

func (x *index) applyToTurn(info *recordInfo) {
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
		x.joinCall(t, x.putItem(t, info, Item{key: info.key}), info)
		return
	}

	if info.turn.Error != nil {
		x.hideError(t, info)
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
		head.Ordinal, head.FirstAt, head.LastAt = info.ordinal, info.time, info.time
		t.Turn, t.unstarted = head, false
		if last := len(x.turns) - 1; at != last {
			x.turns[at] = nil
			x.turns = append(x.turns, t)
			x.byID[t.ID] = last + 1
		}
		x.beginTurn(len(x.turns) - 1)
	case t.Status == InProgress: // a turn's first ending is final
		head.Ordinal, head.FirstAt, head.LastAt, head.Reviewed = t.Ordinal, t.FirstAt, t.LastAt, t.Reviewed
		if info.kind == record.TurnAborted {
			head.LastAt = info.time
		}
		head.RootTurnID = cmp.Or(t.RootTurnID, head.RootTurnID)
		head.ClientTurnID = cmp.Or(t.ClientTurnID, head.ClientTurnID)
		t.Turn = head
	}
}
