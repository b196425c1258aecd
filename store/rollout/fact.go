package rollout

import (
	"bytes"
	"cmp"
	"hash/maphash"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/item"
	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
)

// skimSize is how many bytes are read of a long record that needs no closer look
// until it is shown. The ids come first, and most of a large file is such records.
const skimSize = 1 << 10

// A fact is all that an index needs to know of one record. It depends on no other
// record, so the facts of a file can be gathered in parallel.
type fact struct {
	kind    record.Kind
	span    lines.Span
	line    int64
	ordinal int64

	turnID    string
	hasTurnID bool
	// turn has the fields that a start or an end of a turn sets.
	turn *Turn
	// count is how many turns a rollback drops.
	count int64

	// key is a hash of the item's id, or 0 if it is to be numbered.
	key uint64
	// addedKey is the key of the added item that this record is, adds to, or makes
	// needless.
	addedKey uint64
	// session is the key of the running command that a call or its output names.
	session uint64
	// added marks a record that only transcripts show.
	added bool
	// message marks something that the user or the agent said.
	message bool
	// poll marks a call that only waits for more of a running command's output.
	poll bool
}

func keyOf(id []byte) uint64 { return maphash.Bytes(seed, id) | 1 }

// addedKeyOf keeps the keys of added items apart from those of Codex's, and from 0.
func addedKeyOf(id []byte) uint64 { return maphash.Bytes(seed, id)&^1 | 2 }

// readFact reads the scanner's current line. The fact's kind is Other if the line
// has no bearing on the index. skimmed says that the line was not checked.
func readFact(scanner *lines.Scanner, parser *record.Parser, paginated bool) (f fact, skimmed bool) {
	kind, head := peek(scanner)
	if !matters(kind, head, paginated) {
		return fact{}, false
	}
	var r record.Record
	if len(head) > skimSize {
		r, skimmed = skim(parser, kind, head[:skimSize], paginated)
	}
	if !skimmed {
		// A damaged line may hold another kind of record than it begins with.
		if r = parser.Parse(scanner.Line()); r.Kind != kind && !matters(r.Kind, nil, paginated) {
			return fact{}, false
		}
	}
	if paginated {
		return paginatedFact(r), skimmed
	}
	return legacyFact(r), skimmed
}

// peek returns the kind of the scanner's current line, and its beginning.
func peek(scanner *lines.Scanner) (record.Kind, []byte) {
	head := scanner.Head()
	kind, sure := record.Peek(head)
	if !sure {
		head, _ = scanner.Line()
		kind, _ = record.Peek(head)
	}
	return kind, head
}

func matters(kind record.Kind, head []byte, paginated bool) bool {
	if paginated {
		return kind == record.ItemCompleted || startsOrEnds(kind)
	}
	switch kind {
	case record.Other, record.SessionMeta, record.GoalUpdated:
		return false
	case record.Message:
		return bytes.Contains(head, []byte("hook_run_id")) || bytes.Contains(head, []byte("user_shell_command"))
	default:
		return true
	}
}

func startsOrEnds(kind record.Kind) bool {
	return kind == record.TurnStarted || kind == record.TurnComplete || kind == record.TurnAborted
}

// skim returns the beginning of a record, and whether that is all a fact needs.
func skim(parser *record.Parser, kind record.Kind, head []byte, paginated bool) (r record.Record, enough bool) {
	switch kind {
	case record.Compacted:
		r = parser.Skim(kind, head)
		return r, r.Get("message") != nil
	case record.CallOutput:
		r = parser.Skim(kind, head)
		return r, r.Get("call_id").IsString() && r.Get("output") != nil
	case record.CommandEnd:
		r = parser.Skim(kind, head)
		return r, r.Get("call_id").IsString() && r.Get("aggregated_output").Or(r.Get("stdout")) != nil
	case record.ItemCompleted:
		r = parser.Skim(kind, head)
		carried := r.Get("item").Object()
		_, hasOrdinal := r.Ordinal()
		return r, carried.Get("type").Is("CommandExecution") && carried.Get("id").IsString() &&
			r.Get("turn_id").IsString() && (hasOrdinal || !paginated)
	default:
		return r, false
	}
}

// factOf returns what every record's fact has.
func factOf(r record.Record) fact {
	turnID := r.Get("turn_id")
	f := fact{kind: r.Kind, turnID: turnID.Text(), hasTurnID: turnID.IsString()}
	if !startsOrEnds(r.Kind) {
		return f
	}
	f.turn = &Turn{
		ID:           f.turnID,
		StartedAt:    optionalInt(r.Get("started_at")),
		RootTurnID:   optionalText(r.Get("root_turn_id")),
		ClientTurnID: optionalText(r.Get("client_turn_id")),
		Status:       InProgress,
	}
	if r.Kind == record.TurnStarted {
		return f
	}
	f.turn.CompletedAt, f.turn.DurationMs = optionalInt(r.Get("completed_at")), optionalInt(r.Get("duration_ms"))
	f.turn.Error = jsontext.Value(item.TurnError(r.Get("error")))
	switch {
	case r.Kind == record.TurnAborted:
		f.turn.Status = Interrupted
	case f.turn.Error != nil:
		f.turn.Status = Failed
	default:
		f.turn.Status = Completed
	}
	return f
}

func optionalInt(v rawjson.Value) *int64 {
	if n, ok := v.Int(); ok {
		return new(n)
	}
	return nil
}

func optionalText(v rawjson.Value) *string {
	if v.IsString() {
		return new(v.Text())
	}
	return nil
}

func paginatedFact(r record.Record) fact {
	f := factOf(r)
	if !f.hasTurnID {
		return fact{}
	}
	f.ordinal, _ = r.Ordinal()
	carried := r.Get("item")
	f.key = keyOf(carried.Get("id").Bytes())
	f.message = carried.Get("type").Is("UserMessage") || carried.Get("type").Is("AgentMessage")
	return f
}

func legacyFact(r record.Record) fact {
	f := factOf(r)
	f.message = r.Kind == record.UserMessage || r.Kind == record.AgentMessage
	var id rawjson.Value
	counts := true
	switch r.Kind {
	case record.TurnComplete, record.TurnAborted:
		if failure := r.Get("error"); !failure.IsNull() {
			f.addedKey = addedKeyOf(failure.Get("message").Bytes())
		}
	case record.RolledBack:
		f.count, _ = r.Get("num_turns").Int()
	case record.AgentMessage:
		id, counts = r.Get("moderation").Get("item_id"), r.Get("message").HasText()
	case record.Reasoning, record.RawReasoning:
		counts = r.Get("text").HasText()
	case record.PatchEnd, record.MCPEnd:
		id, f.hasTurnID = r.Get("call_id"), f.turnID != ""
	case record.WebSearchEnd:
		// The call has no id in older files, so it is known by what it did.
		id, f.addedKey = r.Get("call_id"), addedKeyOf(item.SearchAction(r.Get("action")))
		f.hasTurnID = false
	case record.ImageEnd:
		id, f.hasTurnID = r.Get("call_id"), false
		counts = r.Get("result").IsString() || r.Get("fileId").IsString()
	case record.SubAgentActivity:
		id, f.hasTurnID, counts = r.Get("event_id"), false, !r.Get("kind").Is("completed")
	case record.ItemCompleted:
		id, counts = r.Get("item").Get("id"), keptInLegacy(r.Get("item").Object())
	case record.ReviewEntered, record.ReviewExited:
		id = r.Get("item_id")
	case record.Message:
		if !r.Get("role").Is("user") {
			return fact{}
		}
		if item.HookFragments(r.Payload) == nil {
			return addedFact(f, r)
		}
		id = r.Get("id").Or(rawjson.Quote(""))
	case record.Call, record.ShellCall, record.CallOutput, record.WebSearchCall, record.ImageCall, record.CommandEnd, record.Error:
		return addedFact(f, r)
	default:
	}
	if !counts {
		return fact{}
	}
	if id.IsString() {
		f.key = keyOf(id.Bytes())
		f.addedKey = cmp.Or(f.addedKey, addedKeyOf(id.Bytes()))
	}
	return f
}

// keptInLegacy reports whether an item_completed event counts in a legacy rollout,
// where most items have an event of their own.
func keptInLegacy(carried rawjson.Object) bool {
	switch carried.Get("type").Text() {
	case "Plan":
		return carried.Get("text").HasText()
	case "FunctionCallOutput":
		return true
	case "Extension":
		return carried.Get("kind").Is("clock.sleep")
	case "SubAgentActivity":
		return carried.Get("kind").Is("completed")
	default:
		return false
	}
}
