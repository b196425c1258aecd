package rollout

import (
	"slices"
	"strconv"

	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
)

// An Item is one thing said or done in a turn. It holds only where its records
// lie; [Reader.Read] gives its content.
//
// Codex lists a call where it ended, if at all, and a transcript has it where it
// began. So a call can be two Items, one that is only Listed and one that is only
// InTranscript, which then have the same content.
type Item struct {
	// Ordinal is that of the item's first record.
	Ordinal int64

	first  lines.Span
	later  *laterRecord
	key    uint64 // a hash of the id that later records know it by, or 0
	number int32  // its N, if its id is item-N
	kind   record.Kind
	state  itemState
	// typed says that it is input to a command which has an item of its own.
	typed bool
	// speaks says that it is a call with which the model sends the user a message.
	speaks bool
	// brief says that only the beginnings of its strings are wanted, if it is large.
	brief bool

	Traits
}

// Traits are what is known of an item without reading it.
type Traits struct {
	// Message says that it is a userMessage or an agentMessage.
	Message bool
	// Command says that it is a commandExecution, and Change that it is a fileChange.
	// A call with arguments that its tool does not take can turn out to be neither, and
	// a command that holds a patch counts as a Change.
	Command, Change bool
	// StartsReview says that it is an enteredReviewMode.
	StartsReview bool
	// Repeat says that it is a message which only repeats the request or the findings
	// of a review, just before it.
	Repeat bool
}

type itemState uint8

const (
	// listed is an item of Codex's own answer.
	listed itemState = iota
	// listedOnly is one too, but a transcript shows it at its call.
	listedOnly
	// added is a call, or anything else that Codex's answer does not have in this place.
	added
	// duplicate would be added, but another item or the turn's error already shows it.
	duplicate
	// placeholder has no record yet. When one with its key comes, it is a duplicate.
	placeholder
)

// A laterRecord is a record of an item after its first. The list runs from the
// newest back and its nodes never change, so copies of an Item can share it.
type laterRecord struct {
	span     lines.Span
	ordinal  int64
	role     recordRole
	previous *laterRecord
}

type recordRole uint8

const (
	plainRecord recordRole = iota
	// codexRecord holds Codex's item for a call, and makes the call's other records needless.
	codexRecord
	// splitRecord is reasoning that a transcript shows as an item of its own.
	splitRecord
)

// Listed reports whether Codex's own answer has the item.
func (it Item) Listed() bool { return it.state == listed || it.state == listedOnly }

// InTranscript reports whether a transcript has the item. Besides Codex's items, it has
// the calls, errors and goals that Codex leaves out, whose ids begin with "added-".
func (it Item) InTranscript() bool { return it.state == listed || it.state == added }

// IsCodexItem reports whether the item's content and id are Codex's own.
func (it Item) IsCodexItem() bool { return it.Listed() || it.hasCodexRecord() }

func (it Item) hasCodexRecord() bool {
	for r := it.later; r != nil; r = r.previous {
		if r.role == codexRecord {
			return true
		}
	}
	return false
}

// FirstPart returns the part of the item that belongs in its place in a transcript, and
// whether there are others. In a legacy thread Codex makes one item of all reasoning
// between two messages. What came after a call follows that call as an added item.
func (it Item) FirstPart() (part Item, split bool) {
	for it.later != nil && it.later.role == splitRecord {
		it.later, split = it.later.previous, true
	}
	return it, split
}

// Brief returns the item such that, if it has many megabytes, [Reader.Read] gives only
// the beginning of each long string. That is still more than a transcript shows, and
// takes a fraction of the time and memory.
func (it Item) Brief() Item {
	it.brief = true
	return it
}

// Size returns the length of the item's records in bytes. The item itself is seldom
// much longer, and can be several times shorter.
func (it Item) Size() int64 {
	var (
		few  [4]lines.Span
		size int64
	)
	for _, span := range it.appendSpans(few[:0]) {
		size += span.Size
	}
	return size
}

// appendSpans appends where the records lie that make the item's content, newest first.
func (it Item) appendSpans(spans []lines.Span) []lines.Span {
	onlyCodex := it.hasCodexRecord()
	for r := it.later; r != nil; r = r.previous {
		if !onlyCodex || r.role == codexRecord {
			spans = append(spans, r.span)
		}
	}
	if onlyCodex {
		return spans
	}
	return append(spans, it.first)
}

// WithoutLateResults returns the items as they stood before the record with the
// ordinal end, which is what a fork has of a call that was still running.
func WithoutLateResults(items []Item, end int64) []Item {
	isLate := func(it Item) bool { return it.state == added && it.later != nil && it.later.ordinal >= end }
	if !slices.ContainsFunc(items, isLate) {
		return items
	}
	items = slices.Clone(items)
	for i := range items {
		for isLate(items[i]) {
			items[i].later = items[i].later.previous
		}
	}
	return items
}

// JoinItems returns the items that one turn has in a rollout and in the next one. Where
// the second has Codex's item for a call in the first, a transcript shows only that.
func JoinItems(earlier, later []Item) []Item {
	ended := make(map[uint64]bool)
	for _, it := range later {
		if it.state == placeholder {
			ended[it.key] = true
		}
	}
	items := slices.Concat(earlier, later)
	for i, it := range earlier {
		if it.state == added && ended[it.key] && !it.hasCodexRecord() {
			items[i].state = duplicate
		}
	}
	return items
}

// defaultID returns the id that the item has unless its records give it one.
func (it Item) defaultID() string {
	switch {
	case it.number > 0:
		return numberedID(it.number)
	case it.state == added:
		return "added-" + strconv.FormatInt(it.Ordinal, 10)
	default:
		return "record-" + strconv.FormatInt(it.Ordinal, 10)
	}
}
