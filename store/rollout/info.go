package rollout

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/item"
	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
)

// skimSize is how many bytes are read of a long record that needs no closer look
// until it is shown. The ids come first, and most of a large file is such records.
const skimSize = 1 << 10

// A recordInfo is all that an index needs to know of one record. It depends on no other
// record, so the parts of a file can be read in parallel.
type recordInfo struct {
	kind    record.Kind
	span    lines.Span
	line    int64
	ordinal int64
	time    time.Time

	turnID    string
	hasTurnID bool
	// turn has the fields that a start or an end of a turn sets.
	turn *Turn
	// count is how many turns a rollback drops.
	count int64

	// key is a hash of the item's id, or 0 if it has none.
	key uint64
	// addedKey is the key of the added item that this record starts, continues or
	// makes a duplicate.
	addedKey uint64
	// session is the key of the running command or script that a call or its output names.
	session uint64
	// added marks a record that only transcripts show.
	added  bool
	traits Traits
	// poll marks a call that only waits for more of a running command's or script's output.
	poll bool
	// script marks the call that starts a script, and byUser a command that the user ran.
	script, byUser bool
	// speaks marks a call that sends the user a message, and accepted the result of one that did.
	speaks, accepted bool
	// said is a hash of the text, as JSON, of a message or of a review's findings.
	said uint64
	// reviewed marks the end of a review.
	reviewed  bool
	reasoning bool
	// bare marks a line with no envelope.
	bare bool
}

// keyOf returns the key of one of Codex's items. It is odd, and so never 0.
func keyOf(id []byte) uint64 { return maphash.Bytes(hashSeed, id) | 1 }

// addedKeyOf returns the key of an added item. It is even and not 0, so it never equals
// the key of Codex's item with the same id.
func addedKeyOf(id []byte) uint64 { return maphash.Bytes(hashSeed, id)&^1 | 2 }

// readInfo reads the scanner's current line. The result's kind is Other if the line
// has no bearing on the index. skimmed says that the line was not checked.
func readInfo(scanner *lines.Scanner, parser *record.Parser, paginated bool) (info recordInfo, skimmed bool) {
	kind, head := peek(scanner)
	if !matters(kind, head, paginated) {
		return recordInfo{}, false
	}
	var r record.Record
	if len(head) > skimSize {
		r, skimmed = skim(parser, kind, head[:skimSize])
		if skimmed && paginated {
			_, skimmed = r.Ordinal()
		}
	}
	if !skimmed {
		line, _ := scanner.Line()
		r = parser.Parse(line)
		// A damaged line may hold another kind of record than it begins with.
		if r.Kind != kind && !matters(r.Kind, nil, paginated) {
			return recordInfo{}, false
		}
	}
	switch {
	case isAdded(r):
		info = addedInfo(r)
	case paginated:
		info = paginatedInfo(r)
	default:
		info = legacyInfo(r)
	}
	if paginated {
		info.ordinal, _ = r.Ordinal()
	}
	return info, skimmed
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

// matters reports whether a line of that kind, which begins with head, can affect the index.
func matters(kind record.Kind, head []byte, paginated bool) bool {
	switch {
	case kind == record.Other, kind == record.SessionMeta:
		return false
	case kind == record.Message && bytes.Contains(head, []byte("user_shell_command")):
		return true
	case kind == record.Message:
		return !paginated && bytes.Contains(head, []byte("hook_run_id"))
	case paginated:
		return kind == record.ItemCompleted || startsOrEnds(kind) || kind.Unlisted()
	default:
		return true
	}
}

func startsOrEnds(kind record.Kind) bool {
	return kind == record.TurnStarted || kind == record.TurnComplete || kind == record.TurnAborted
}

// skim returns the beginning of a record, and whether that is all the index needs.
func skim(parser *record.Parser, kind record.Kind, head []byte) (r record.Record, enough bool) {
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
		if !carried.Get("type").Is("CommandExecution") {
			return r, false
		}
		// The source comes before the output, so once that has begun there is none to miss.
		hasSource := carried.Get("source").IsString() || carried.Get("aggregated_output") != nil
		return r, carried.Get("id").IsString() && hasSource && r.Get("turn_id").IsString()
	default:
		return r, false
	}
}

// commonInfo returns what the index needs of every record.
func commonInfo(r record.Record) recordInfo {
	turnID := r.Get("turn_id")
	info := recordInfo{kind: r.Kind, time: r.Time(), turnID: turnID.Text(), hasTurnID: turnID.IsString(), bare: r.Bare}
	if !startsOrEnds(r.Kind) {
		return info
	}
	info.turn = &Turn{
		ID:           info.turnID,
		StartedAt:    optionalInt(r.Get("started_at")),
		RootTurnID:   optionalText(r.Get("root_turn_id")),
		ClientTurnID: optionalText(r.Get("client_turn_id")),
		Status:       InProgress,
	}
	if r.Kind == record.TurnStarted {
		return info
	}
	info.turn.CompletedAt, info.turn.DurationMs = optionalInt(r.Get("completed_at")), optionalInt(r.Get("duration_ms"))
	info.turn.Error = jsontext.Value(item.TurnError(r.Get("error")))
	info.addedKey = addedKeyOf(r.Get("error").Get("message").Bytes()) // an error event may repeat it
	switch {
	case r.Kind == record.TurnAborted:
		info.turn.Status = Interrupted
	case info.turn.Error != nil:
		info.turn.Status = Failed
	default:
		info.turn.Status = Completed
	}
	return info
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

func paginatedInfo(r record.Record) recordInfo {
	if r.Kind == record.Message { // one that only mentions a command of the user's
		return recordInfo{}
	}
	info := commonInfo(r)
	if r.Kind != record.ItemCompleted {
		return info
	}
	carried := r.Get("item").Object()
	id := carried.Get("id")
	if id.IsString() {
		info.key = keyOf(id.Bytes())
	}
	switch item.TypeOf(carried) {
	case "UserMessage", "AgentMessage":
		info.traits.Message = true
		for part := range carried.Get("content").Elements() {
			info.said += keyOf(part.Get("text"))
		}
		return info
	case "Reasoning":
		info.reasoning = true
		return info
	case "HookPrompt", "Plan", "ContextCompaction":
		return info
	case "EnteredReviewMode":
		info.traits.StartsReview = true
		return info
	case "ExitedReviewMode":
		info.reviewed, info.said = true, keyOfFindings(r)
		return info
	case "WebSearch", "web.search":
		info.addedKey = addedKeyOf(item.SearchAction(carried.Get("action")))
		return info
	case "CommandExecution":
		info.traits.Command, info.byUser = true, carried.Get("source").Is(userSource)
	case "FileChange":
		info.traits.Change = true
	}
	// Any other item may be the result of a call, and then has the call's id.
	info.addedKey = addedKeyOf(id.Bytes())
	return info
}

// carriesMessage reports whether an item_completed event is of something that the
// user or the agent said.
func carriesMessage(r record.Record) bool {
	itemType := r.Get("item").Get("type")
	return itemType.Is("UserMessage") || itemType.Is("AgentMessage")
}

func legacyInfo(r record.Record) recordInfo {
	info := commonInfo(r)
	info.traits.Message = r.Kind == record.UserMessage || r.Kind == record.AgentMessage
	info.traits.Change = r.Kind == record.PatchEnd
	info.traits.StartsReview = r.Kind == record.ReviewEntered
	if info.traits.Message {
		info.said = keyOf(r.Get("message"))
	}
	var id rawjson.Value
	counts := true
	switch r.Kind {
	case record.RolledBack:
		info.count, _ = r.Get("num_turns").Int()
	case record.AgentMessage:
		id, counts = r.Get("moderation").Get("item_id"), r.Get("message").HasText()
	case record.Reasoning, record.RawReasoning:
		info.reasoning, counts = true, r.Get("text").HasText()
	case record.PatchEnd, record.MCPEnd:
		id, info.hasTurnID = r.Get("call_id"), info.turnID != ""
	case record.WebSearchEnd:
		// The call has no id in older files, so it is known by what it did.
		id, info.addedKey = r.Get("call_id"), addedKeyOf(item.SearchAction(r.Get("action")))
		info.hasTurnID = false
	case record.ImageEnd:
		id, info.hasTurnID = r.Get("call_id"), false
		counts = r.Get("result").IsString() || r.Get("fileId").IsString()
	case record.SubAgentActivity:
		id, info.hasTurnID, counts = r.Get("event_id"), false, !r.Get("kind").Is("completed")
	case record.ItemCompleted:
		id, counts = r.Get("item").Get("id"), listedInLegacy(r.Get("item").Object())
	case record.ReviewEntered:
		id = r.Get("item_id")
	case record.ReviewExited:
		id, info.reviewed, info.said = r.Get("item_id"), true, keyOfFindings(r)
	case record.Message:
		id, counts = r.Get("id"), r.Get("role").Is("user") && item.HookFragments(r.Payload) != nil
	default:
	}
	if !counts {
		return recordInfo{}
	}
	if id.IsString() {
		info.key = keyOf(id.Bytes())
		info.addedKey = cmp.Or(info.addedKey, addedKeyOf(id.Bytes()))
	}
	return info
}

// listedInLegacy reports whether an item_completed event counts in a legacy rollout.
// Most types of item have other records there, and would be shown twice. A type that
// is new to us has no other record that we could show.
func listedInLegacy(carried rawjson.Object) bool {
	switch item.TypeOf(carried) {
	case "Plan":
		return carried.Get("text").HasText()
	case "SubAgentActivity":
		return carried.Get("kind").Is("completed")
	case "UserMessage", "AgentMessage", "Reasoning", "HookPrompt", "ContextCompaction", "EnteredReviewMode", "ExitedReviewMode",
		"CommandExecution", "FileChange", "McpToolCall", "DynamicToolCall", "CollabAgentToolCall", "ImageView",
		"WebSearch", "web.search", "ImageGeneration", "image_gen.generation":
		return false
	default:
		return true
	}
}
