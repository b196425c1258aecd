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

// addedInfo completes the info of a record that Codex's legacy answer leaves out.
func addedInfo(info recordInfo, r record.Record) recordInfo {
	id := r.Get("call_id").Or(r.Get("id")).Bytes()
	switch r.Kind {
	case record.Call:
		if r.Get("name").Is(item.StdinTool) {
			arguments := item.Arguments(r.Payload).Object()
			info.session = keyOf(bytes.Trim(arguments.Get("session_id"), `"`))
			info.poll = !arguments.Get("chars").HasText()
		}
	case record.CallOutput:
		if session := item.RunningSession(r.Get("output")); session != nil {
			info.session = keyOf(session)
		}
	case record.CommandEnd:
		switch r.Get("source").Text() {
		case "unified_exec_interaction": // repeats the output of a write_stdin call
			return recordInfo{}
		case userCommandID:
			info.key = addedKeyOf([]byte(userCommandID))
		}
	case record.Message:
		if _, _, ok := item.UserCommand(r.Payload); !ok {
			return recordInfo{}
		}
		id = []byte(userCommandID)
	case record.WebSearchCall:
		id = item.SearchAction(r.Get("action"))
	case record.Error:
		id = r.Get("message").Bytes()
	default:
	}
	info.added, info.addedKey = true, addedKeyOf(id)
	return info
}

// add indexes a record that only transcripts show. It goes in the last turn, open
// or not, and takes no number, so that nothing of Codex's own answer moves.
func (x *index) add(info *recordInfo) {
	if len(x.turns) == 0 {
		return
	}
	if info.kind == record.CallOutput || info.kind == record.CommandEnd {
		x.addResult(info)
		return
	}
	t := x.edit(len(x.turns) - 1)
	if at, running := x.running[info.session]; running && info.poll {
		x.noteRunning(info.addedKey, at)
		return
	}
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
	x.appendItem(t, info, Item{key: info.addedKey, state: added})
}

func (x *index) addResult(info *recordInfo) {
	last := len(x.turns) - 1
	turnAt, itemAt, found := x.findCall(info)
	if !found {
		if info.kind == record.CommandEnd {
			t := x.edit(last)
			x.appendItem(t, info, Item{key: info.addedKey, state: added})
			if info.key != 0 { // the user's own command, which a message will repeat
				info.addedKey = info.key
				x.markDuplicate(t, info)
			}
		}
		return
	}
	if x.turns[turnAt].Items[itemAt].state == added {
		x.appendRecord(&x.edit(turnAt).Items[itemAt], info)
	}
	delete(x.running, info.addedKey)
	if info.session != 0 && turnAt == last {
		x.noteRunning(info.session, itemAt)
	}
}

// findCall returns the position of the item that a result belongs to.
func (x *index) findCall(info *recordInfo) (turnAt, itemAt int, found bool) {
	last := len(x.turns) - 1
	if itemAt, found := x.running[info.addedKey]; found {
		return last, itemAt, true
	}
	if turnAt, named := x.findTurn(info.turnID); named && info.hasTurnID {
		if itemAt, found := x.turns[turnAt].find(info.addedKey); found {
			return turnAt, itemAt, true
		}
	}
	for turnAt := last; turnAt >= 0 && turnAt > last-recentTurns; turnAt-- {
		if itemAt, found := x.turns[turnAt].find(info.addedKey); found {
			return turnAt, itemAt, true
		}
	}
	return 0, 0, false
}

func (x *index) noteRunning(key uint64, itemAt int) {
	if x.running == nil {
		x.running = make(map[uint64]int)
	}
	x.running[key] = itemAt
}

// markDuplicate hides the added item that would repeat what a record shows. Codex
// writes the two in either order, so a placeholder waits for one that has not come.
func (x *index) markDuplicate(t *indexedTurn, info *recordInfo) {
	if at, found := t.find(info.addedKey); found && t.Items[at].state == added {
		t.Items[at].state = duplicate
		return
	}
	x.appendItem(t, info, Item{key: info.addedKey, state: placeholder})
}
