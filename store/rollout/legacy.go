package rollout

import (
	"strconv"

	"codex-node/store/rollout/internal/record"
)

// legacyState is where the replay of a legacy rollout stands.
type legacyState struct {
	// open says that the last turn takes further items.
	open bool
	// explicit says that a record started the open turn, and compacted that the
	// context was compacted in it.
	explicit, compacted bool
	// numbered is the last N given out in an id item-N.
	numbered int32
	// shown counts Codex's items in all turns.
	shown int
	// routes leads from a running session, or a call that polls one, to the command's
	// position in the last turn.
	routes map[uint64]int
}

// replay takes in the next record of a legacy rollout, with the effect that it has
// for Codex.
func (x *index) replay(f *fact) {
	f.ordinal = f.span.Offset
	if f.added {
		x.add(f)
		return
	}
	state := &x.legacy
	switch f.kind {
	case record.TurnStarted:
		x.openTurn(f, *f.turn)
		state.explicit = true
	case record.TurnComplete, record.TurnAborted:
		x.endTurn(f)
	case record.RolledBack:
		x.rollBack(f.count)
	case record.Compacted:
		x.currentTurn(f)
		state.compacted = true
	case record.UserMessage:
		if state.open && !state.explicit && (!state.compacted || x.turns[len(x.turns)-1].shown > 0) {
			state.open = false
		}
		x.appendShown(x.currentTurn(f), f, x.numberedSlot(f))
	case record.AgentMessage, record.ContextCompacted:
		x.appendShown(x.currentTurn(f), f, x.numberedSlot(f))
	case record.Message:
		x.appendShown(x.currentTurn(f), f, slot{key: f.key})
	case record.Reasoning, record.RawReasoning:
		f.kind = record.Reasoning
		if t := x.currentTurn(f); t.shown > 0 && t.slots[t.lastShown].kind == record.Reasoning {
			x.appendPart(&t.slots[t.lastShown], f)
		} else {
			x.appendShown(t, f, x.numberedSlot(f))
		}
	case record.ReviewEntered, record.ReviewExited:
		s := slot{key: f.key}
		if f.key == 0 {
			s = x.numberedSlot(f)
		}
		t := x.turnFor(f)
		if t == nil {
			t = x.openTurn(f, Turn{ID: f.turnID, Status: Completed})
		}
		x.putShown(t, f, s)
	default:
		if t := x.turnFor(f); t != nil {
			x.putShown(t, f, slot{key: f.key})
			x.supersede(t, f)
		}
	}
}

func (x *index) appendShown(t *turn, f *fact, s slot) {
	x.appendSlot(t, f, s)
	x.legacy.shown++
}

func (x *index) putShown(t *turn, f *fact, s slot) {
	before := t.shown
	x.put(t, f, s)
	x.legacy.shown += t.shown - before
}

// numberedSlot uses up an item number, even for an item that has an id of its own.
func (x *index) numberedSlot(f *fact) slot {
	x.legacy.numbered++
	s := slot{key: f.key, number: x.legacy.numbered}
	if s.key == 0 {
		s.key = keyOf([]byte(numberedID(s.number)))
	}
	return s
}

func numberedID(number int32) string { return "item-" + strconv.Itoa(int(number)) }

func (x *index) openTurn(f *fact, head Turn) *turn {
	head.Ordinal = f.ordinal
	x.legacy.open, x.legacy.explicit, x.legacy.compacted, x.legacy.routes = true, false, false, nil
	return x.turns[x.appendTurn(&turn{Turn: head})]
}

// currentTurn returns the open turn, first opening one if need be.
func (x *index) currentTurn(f *fact) *turn {
	if x.legacy.open {
		return x.edit(len(x.turns) - 1)
	}
	t := x.openTurn(f, Turn{ID: "rollout-" + strconv.FormatInt(f.line, 10), Status: Completed})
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
func (x *index) turnFor(f *fact) *turn {
	if !f.hasTurnID {
		return x.currentTurn(f)
	}
	if at, found := x.findTurn(f.turnID); found {
		return x.edit(at)
	}
	return nil
}

func (x *index) endTurn(f *fact) {
	last := len(x.turns) - 1
	at, found := x.findTurn(f.turnID)
	if !found || !f.hasTurnID {
		// An abort of some unknown turn does not end one that has an id of its own.
		if !x.legacy.open || f.kind == record.TurnAborted && f.hasTurnID && !x.turns[last].implicit {
			return
		}
		at = last
	}
	t := x.edit(at)
	if f.turn.Status != Completed || t.Status == InProgress {
		t.Status = f.turn.Status
	}
	if f.turn.Error != nil {
		t.Error = f.turn.Error
		x.weight += int64(len(t.Error))
		x.supersede(t, f)
	}
	t.CompletedAt, t.DurationMs = f.turn.CompletedAt, f.turn.DurationMs
	if at == last {
		x.legacy.open = false
	}
}

// rollBack drops turns from the end. Codex then numbers on from the count of all
// the items that are left, so numbers can repeat.
func (x *index) rollBack(count int64) {
	kept := int(max(int64(len(x.turns))-count, 0))
	for _, t := range x.turns[kept:] {
		if x.byID[t.ID] >= kept {
			delete(x.byID, t.ID)
		}
		x.legacy.shown -= t.shown
	}
	clear(x.turns[kept:])
	x.turns = x.turns[:kept]
	x.legacy.open, x.legacy.routes, x.legacy.numbered = false, nil, int32(x.legacy.shown)
}
