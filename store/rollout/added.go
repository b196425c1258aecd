package rollout

import (
	"codex-node/store/rollout/internal/record"
)

// A rollout has up to three accounts of one tool call: the call and its output as the
// model saw them, an event when it ended, and Codex's item. Which of them it has depends
// on the tool, the history mode and Codex's version. This file joins them, in either
// mode, into one item of the transcript, at the place of the earliest.

// recentTurns is how many turns back a result looks for its call. They are in
// different turns when the user writes or interrupts while a command runs.
const recentTurns = 3

// callState is what an index remembers of calls, to which later records may belong.
type callState struct {
	// sessions has the commands and scripts that were left running, by their session's key.
	sessions map[uint64]position
	// polls has those of them that an unanswered call waits for or types into, by that call's key.
	polls map[uint64]position
	// script is the last script of the current turn.
	script position
	// userCommands counts the user's commands in this turn that a message has yet to repeat.
	userCommands int
	// goal is the key of the goal as it was last shown.
	goal uint64
	// sinceReasoning says that a call was recorded after the last reasoning.
	sinceReasoning bool
}

// A position is where an item is in an index.
type position struct {
	turn, item int
	// ordinal is the item's, and tells whether a rollback has since put another there.
	ordinal int64
}

func (x *index) positionOf(turn, item int) position {
	return position{turn: turn, item: item, ordinal: x.turns[turn].Items[item].Ordinal}
}

// holds reports whether the item is still at p.
func (x *index) holds(p position) bool {
	if p.ordinal == 0 || p.turn >= len(x.turns) || x.turns[p.turn] == nil {
		return false
	}
	items := x.turns[p.turn].Items
	return p.item < len(items) && items[p.item].Ordinal == p.ordinal
}

// appendResult adds a record to the item at p, unless that is hidden or gone.
func (x *index) appendResult(p position, info *recordInfo) {
	if x.holds(p) && x.turns[p.turn].Items[p.item].state == added {
		x.appendRecord(&x.edit(p.turn).Items[p.item], info, plainRecord)
	}
}

// beginTurn makes the turn at a position the one that calls go in.
func (x *index) beginTurn(at int) {
	x.current = at
	x.calls.script, x.calls.userCommands = position{}, 0
}

// add indexes a record that only transcripts show. It goes in the current turn, open
// or not, and takes no number, so that Codex's own turns and items keep their ids.
func (x *index) add(info *recordInfo) {
	switch {
	case info.kind == record.GoalUpdated:
		// Codex also records a goal when only its count of tokens has changed.
		if info.addedKey != x.calls.goal {
			x.appendItem(x.edit(outside), info, Item{state: added})
		}
		x.calls.goal = info.addedKey
	case info.kind == record.CallOutput:
		x.addOutput(info)
	case info.kind == record.CommandEnd:
		x.addCommandEnd(info)
	case info.kind == record.Message && x.calls.userCommands > 0: // it repeats a command that has its item
		x.calls.userCommands--
	default:
		x.addCall(info)
	}
}

// addCall adds an item for a call, unless the call only waits for a running command, or
// has an item already.
func (x *index) addCall(info *recordInfo) {
	session := x.calls.sessions[info.session]
	running := x.holds(session)
	if running {
		x.calls.polls[info.addedKey] = session
		if info.poll {
			return
		}
	} else if info.session != 0 {
		x.uncertainUpTo = info.ordinal
	}

	t := x.edit(x.current)
	if at, found := t.find(info.addedKey); found {
		switch it := &t.Items[at]; {
		case it.state == placeholder:
			it.state = duplicate
			return
		case it.kind == record.CommandEnd: // older versions write the call after it has ended
			it.kind = info.kind
			return
		}
	}
	x.appendItem(t, info, Item{key: info.addedKey, state: added, typed: running, speaks: info.speaks})
	if info.script {
		x.calls.script = x.positionOf(x.current, len(t.Items)-1)
	}
}

// addOutput gives a result to its call and, if that was a poll, to the command that was polled.
func (x *index) addOutput(info *recordInfo) {
	session, polled := x.calls.polls[info.addedKey]
	delete(x.calls.polls, info.addedKey)
	call, found := x.findCall(info)
	if polled {
		x.appendResult(session, info)
		// A call that only waits has no item, so what was found is an older one with its id.
		if found && x.turns[call.turn].Items[call.item].typed {
			x.appendResult(call, info)
		}
		return
	}
	if !found {
		return
	}
	if info.accepted && x.turns[call.turn].Items[call.item].speaks {
		x.edit(call.turn).Items[call.item].state = duplicate // Codex records what was said as a message
		return
	}
	x.appendResult(call, info)
	if info.session != 0 {
		x.calls.sessions[info.session] = call
		x.memory += itemMemory
	}
}

func (x *index) addCommandEnd(info *recordInfo) {
	if call, found := x.findCall(info); found {
		x.appendResult(call, info)
		return
	}
	x.appendItem(x.edit(x.current), info, Item{key: info.addedKey, state: added})
	x.noteUncalledCommand(info)
}

// noteUncalledCommand notes a command that the model did not call for itself. Either the
// user ran it or a script did, and both have a further record that repeats its output.
func (x *index) noteUncalledCommand(info *recordInfo) {
	if info.byUser {
		x.calls.userCommands++
	} else {
		x.appendResult(x.calls.script, info)
	}
}

// findCall returns the position of the call that a result belongs to.
func (x *index) findCall(info *recordInfo) (call position, found bool) {
	if turnAt, named := x.findTurn(info.turnID); named && info.hasTurnID {
		if itemAt, found := x.turns[turnAt].find(info.addedKey); found {
			return x.positionOf(turnAt, itemAt), true
		}
	}
	for turnAt := x.current; turnAt >= 0 && turnAt > x.current-recentTurns; turnAt-- {
		if x.turns[turnAt] == nil {
			continue
		}
		if itemAt, found := x.turns[turnAt].find(info.addedKey); found {
			return x.positionOf(turnAt, itemAt), true
		}
	}
	return position{}, false
}

// joinCall has a transcript show Codex's item, which is at a position of t, in the
// place of its call. Codex writes the two in either order, so a placeholder waits for
// a call that has not come.
func (x *index) joinCall(t *indexedTurn, at int, info *recordInfo) {
	if info.addedKey == 0 {
		return
	}
	if _, polled := x.calls.polls[info.addedKey]; polled {
		t.Items[at].state = listedOnly // older versions have an item for each poll
		return
	}
	// An old event names its turn by an id that no turn of a migrated rollout has.
	for _, holder := range [...]*indexedTurn{t, x.edit(x.current)} {
		callAt, found := holder.find(info.addedKey)
		if !found || holder.Items[callAt].state != added {
			continue
		}
		call := &holder.Items[callAt]
		// A call that has its item takes only a newer state of that same item.
		if call.hasCodexRecord() && t.Items[at].state != listedOnly {
			continue
		}
		x.appendRecord(call, info, codexRecord)
		call.Traits, t.Items[at].state = info.traits, listedOnly
		return
	}
	if x.paginated && !t.fromStart {
		x.uncertainUpTo = info.ordinal
	}
	if info.traits.Command {
		x.noteUncalledCommand(info)
	}
	if t.unstarted && x.base == nil {
		t = x.edit(x.current)
	}
	x.appendItem(t, info, Item{key: info.addedKey, state: placeholder})
}

// hideError hides the error event that repeats what a turn ended with, whichever comes first.
func (x *index) hideError(t *indexedTurn, info *recordInfo) {
	if at, found := t.find(info.addedKey); found && t.Items[at].state == added {
		t.Items[at].state = duplicate
		return
	}
	x.appendItem(t, info, Item{key: info.addedKey, state: placeholder})
}

// continueReasoning adds a record to the reasoning at a position of t. If a call came
// between them, the record also begins an added item: see [Item.FirstPart].
func (x *index) continueReasoning(t *indexedTurn, at int, info *recordInfo) {
	before := t.Items[at]
	_, split := before.FirstPart()
	last := &t.Items[len(t.Items)-1]
	inPart := last.state == added && last.kind == record.Reasoning
	if !split && !x.calls.sinceReasoning {
		x.appendRecord(&t.Items[at], info, plainRecord)
		return
	}
	x.appendRecord(&t.Items[at], info, splitRecord)
	if inPart && !x.calls.sinceReasoning {
		x.appendRecord(last, info, plainRecord)
		return
	}

	x.appendItem(t, info, Item{state: added})
	part := &t.Items[len(t.Items)-1]
	part.kind = record.Reasoning
	if x.paginated {
		// Each record has the whole item so far. The one before tells what is new.
		part.first = before.first
		if before.later != nil {
			part.first = before.later.span
		}
		x.appendRecord(part, info, plainRecord)
	}
}
