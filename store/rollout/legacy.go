package rollout

import (
	"strconv"

	"codex-node/store/rollout/internal/record"
)

// legacyState is where the reading of a legacy rollout stands.
type legacyState struct {
	// open says that the last turn takes further items.
	open bool
	// explicit says that a record started the open turn, and compacted that the
	// context was compacted in it.
	explicit, compacted bool
	// numbered is the last N given out in an id item-N.
	numbered int32
	// listed counts Codex's items in all turns.
	listed int
}

// applyLegacy indexes the next record of a legacy rollout. Its events name no item
// and often no turn, so both are worked out by the same rules as in Codex.
func (x *index) applyLegacy(info *recordInfo) {
	info.ordinal = info.span.Offset
	if info.added {
		x.add(info)
	} else {
		x.applyEvent(info)
	}
	if x.legacy.open {
		x.noteTime(info)
	}
}

func (x *index) applyEvent(info *recordInfo) {
	state := &x.legacy
	switch info.kind {
	case record.TurnStarted:
		x.openTurn(info, *info.turn)
		state.explicit = true
	case record.TurnComplete, record.TurnAborted:
		x.endTurn(info)
	case record.RolledBack:
		x.rollBack(info.count)
	case record.Compacted:
		x.currentTurn(info)
		state.compacted = true
	case record.UserMessage:
		if state.open && !state.explicit {
			// The message starts a turn, unless all that the open one has is a compaction.
			state.open = state.compacted && x.turns[len(x.turns)-1].listed == 0
		}
		x.appendListed(x.currentTurn(info), info, x.numberedItem(info))
	case record.AgentMessage, record.ContextCompacted:
		x.appendListed(x.currentTurn(info), info, x.numberedItem(info))
	case record.Message:
		x.appendListed(x.currentTurn(info), info, Item{key: info.key})
	case record.Reasoning, record.RawReasoning:
		info.kind = record.Reasoning
		if t := x.currentTurn(info); t.listed > 0 && t.Items[t.lastListed].kind == record.Reasoning {
			x.continueReasoning(t, t.lastListed, info)
		} else {
			x.appendListed(t, info, x.numberedItem(info))
		}
	case record.ReviewEntered, record.ReviewExited:
		it := Item{key: info.key}
		if info.key == 0 {
			it = x.numberedItem(info)
		}
		t := x.turnFor(info)
		if t == nil {
			t = x.openTurn(info, Turn{ID: info.turnID, Status: Completed})
		}
		x.putListed(t, info, it)
	default:
		if t := x.turnFor(info); t != nil {
			x.joinCall(t, x.putListed(t, info, Item{key: info.key}), info)
		}
	}
}

func (x *index) appendListed(t *indexedTurn, info *recordInfo, it Item) {
	x.appendItem(t, info, it)
	x.legacy.listed++
}

func (x *index) putListed(t *indexedTurn, info *recordInfo, it Item) int {
	before := t.listed
	at := x.putItem(t, info, it)
	x.legacy.listed += t.listed - before
	return at
}

// numberedItem uses up an item number, even for an item that has an id of its own.
func (x *index) numberedItem(info *recordInfo) Item {
	x.legacy.numbered++
	it := Item{key: info.key, number: x.legacy.numbered}
	if it.key == 0 {
		it.key = keyOf([]byte(numberedID(it.number)))
	}
	return it
}

func numberedID(number int32) string { return "item-" + strconv.Itoa(int(number)) }

func (x *index) openTurn(info *recordInfo, head Turn) *indexedTurn {
	head.Ordinal, head.FirstAt = info.ordinal, info.time
	x.legacy.open, x.legacy.explicit, x.legacy.compacted = true, false, false
	x.beginTurn(x.appendTurn(&indexedTurn{Turn: head}))
	return x.turns[x.current]
}

// currentTurn returns the open turn, first opening one if need be.
func (x *index) currentTurn(info *recordInfo) *indexedTurn {
	if x.legacy.open {
		return x.edit(len(x.turns) - 1)
	}
	t := x.openTurn(info, Turn{ID: "rollout-" + strconv.FormatInt(info.line, 10), Status: Completed})
	t.implicit = true
	return t
}

// findTurn returns the position of the open turn if it has the id, else that of
// the oldest turn that has.
func (x *index) findTurn(id string) (at int, found bool) {
	if last := len(x.turns) - 1; x.legacy.open && x.turns[last].ID == id {
		return last, true
	}
	at, found = x.byID[id]
	return at, found
}

// turnFor returns the turn that a record names, or the current one if it names
// none. It is nil if the name is unknown.
func (x *index) turnFor(info *recordInfo) *indexedTurn {
	if !info.hasTurnID {
		return x.currentTurn(info)
	}
	if at, found := x.findTurn(info.turnID); found {
		return x.edit(at)
	}
	return nil
}

func (x *index) endTurn(info *recordInfo) {
	last := len(x.turns) - 1
	at, found := x.findTurn(info.turnID)
	if !found || !info.hasTurnID {
		if !x.legacy.open {
			return
		}
		// An abort of some unknown turn does not end one that has an id of its own.
		if info.kind == record.TurnAborted && info.hasTurnID && !x.turns[last].implicit {
			return
		}
		at = last
	}
	t := x.edit(at)
	if info.turn.Status != Completed || t.Status == InProgress {
		t.Status = info.turn.Status
	}
	if info.turn.Error != nil {
		t.Error, t.ErrorRecord = info.turn.Error, info.span
		x.memory += int64(len(t.Error))
		x.hideError(t, info)
	}
	t.CompletedAt, t.DurationMs = info.turn.CompletedAt, info.turn.DurationMs
	if at == last && x.legacy.open {
		x.noteTime(info)
		x.legacy.open = false
	}
}

// rollBack drops turns from the end. Codex then numbers on from the count of all
// the items that are left, so numbers can repeat.
func (x *index) rollBack(count int64) {
	kept := int(max(int64(len(x.turns))-count, outside+1))
	for _, t := range x.turns[kept:] {
		if x.byID[t.ID] >= kept {
			delete(x.byID, t.ID)
		}
		x.legacy.listed -= t.listed
	}
	clear(x.turns[kept:])
	x.turns = x.turns[:kept]
	x.legacy.open, x.legacy.numbered = false, int32(x.legacy.listed)
	x.beginTurn(kept - 1)
}
