package rollout

import (
	"bytes"

	"codex-node/store/rollout/internal/item"
	"codex-node/store/rollout/internal/record"
)

// recentTurns is how many turns back a result looks for its call. They are in
// different turns when the user writes or interrupts while a command runs.
const recentTurns = 3

// userCommandID stands for the id that a user's own command lacks in the message
// which repeats its exec_command_end event.
const userCommandID = "user_shell"

// addedFact completes the fact of a record that Codex's legacy answer leaves out.
func addedFact(f fact, r record.Record) fact {
	id := r.Get("call_id").Or(r.Get("id")).Bytes()
	switch r.Kind {
	case record.Call:
		if r.Get("name").Is(item.StdinTool) {
			arguments := item.Arguments(r.Payload).Object()
			f.session, f.poll = keyOf(bytes.Trim(arguments.Get("session_id"), `"`)), !arguments.Get("chars").HasText()
		}
	case record.CallOutput:
		if session := item.RunningSession(r.Get("output")); session != nil {
			f.session = keyOf(session)
		}
	case record.CommandEnd:
		switch r.Get("source").Text() {
		case "unified_exec_interaction": // repeats the output of a write_stdin call
			return fact{}
		case userCommandID:
			f.key = addedKeyOf([]byte(userCommandID))
		}
	case record.Message:
		if _, _, ok := item.UserCommand(r.Payload); !ok {
			return fact{}
		}
		id = []byte(userCommandID)
	case record.WebSearchCall:
		id = item.SearchAction(r.Get("action"))
	case record.Error:
		id = r.Get("message").Bytes()
	default:
	}
	f.added, f.addedKey = true, addedKeyOf(id)
	return f
}

// add takes in a record that only transcripts show. It goes in the last turn, open
// or not, and takes no number, so that nothing of Codex's own answer moves.
func (x *index) add(f *fact) {
	if len(x.turns) == 0 {
		return
	}
	if f.kind == record.CallOutput || f.kind == record.CommandEnd {
		x.addResult(f)
		return
	}
	t := x.edit(len(x.turns) - 1)
	if at, running := x.legacy.routes[f.session]; running && f.poll {
		x.route(f.addedKey, at)
		return
	}
	if at, found := t.find(f.addedKey); found {
		switch s := &t.slots[at]; {
		case s.state == foreseen:
			s.state = hidden
			return
		case s.kind == record.CommandEnd: // older versions write the call after it has ended
			s.kind = f.kind
			return
		}
	}
	x.appendSlot(t, f, slot{key: f.addedKey, state: added})
}

func (x *index) addResult(f *fact) {
	last := len(x.turns) - 1
	turnAt, slotAt, found := x.findCall(f)
	if !found {
		if f.kind == record.CommandEnd {
			t := x.edit(last)
			x.appendSlot(t, f, slot{key: f.addedKey, state: added})
			if f.addedKey = f.key; f.key != 0 {
				x.supersede(t, f)
			}
		}
		return
	}
	if x.turns[turnAt].slots[slotAt].state == added {
		x.appendPart(&x.edit(turnAt).slots[slotAt], f)
	}
	delete(x.legacy.routes, f.addedKey)
	if f.session != 0 && turnAt == last {
		x.route(f.session, slotAt)
	}
}

// findCall returns the position of the item that a result belongs to.
func (x *index) findCall(f *fact) (turnAt, slotAt int, found bool) {
	last := len(x.turns) - 1
	if slotAt, found = x.legacy.routes[f.addedKey]; found {
		return last, slotAt, true
	}
	if turnAt, named := x.findTurn(f.turnID); named && f.hasTurnID {
		if slotAt, found = x.turns[turnAt].find(f.addedKey); found {
			return turnAt, slotAt, true
		}
	}
	for turnAt = last; turnAt >= 0 && turnAt > last-recentTurns; turnAt-- {
		if slotAt, found = x.turns[turnAt].find(f.addedKey); found {
			return turnAt, slotAt, true
		}
	}
	return 0, 0, false
}

func (x *index) route(key uint64, slotAt int) {
	if x.legacy.routes == nil {
		x.legacy.routes = make(map[uint64]int)
	}
	x.legacy.routes[key] = slotAt
}

// supersede notes that t shows by other means what the item with f's added key
// would, whether that item has come already or is still to come.
func (x *index) supersede(t *turn, f *fact) {
	if at, found := t.find(f.addedKey); found && t.slots[at].state == added {
		t.slots[at].state = hidden
		return
	}
	x.appendSlot(t, f, slot{key: f.addedKey, state: foreseen})
}
