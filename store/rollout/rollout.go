// Package rollout reads the files in which Codex records a thread, one JSON record
// a line, and gives their turns and items as Codex's app server would.
//
// [Cache.Open] returns a [Reader] of a file. The first call makes one pass that
// notes where each item's records lie. Later calls read only what was appended, and
// a page reads only its own records. [ReadHeader] and [ReadSummary] look at the
// beginning of a file, and a [Tail] at its end; neither indexes it.
//
// Every path may be given with or without ".zst". The plain file counts if both
// exist, and the error matches [io/fs.ErrNotExist] if neither does. A line that is
// not JSON is skipped, as is a type of record that we do not know. Unknown words
// and fields inside a record are harmless.
package rollout

import (
	"errors"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
)

var (
	// ErrChanged means that a file was rewritten while its Reader was open.
	// Opening it again gives its new content.
	ErrChanged = errors.New("the rollout was rewritten while it was being read")
	// ErrTooLarge means that a file has more turns and items than can be indexed.
	ErrTooLarge = errors.New("the rollout has too many records to index")
	// ErrNoHeader means that no session_meta record is near a file's beginning.
	ErrNoHeader = errors.New("the rollout has no header")
)

// The statuses of a turn.
const (
	InProgress  = "inProgress"
	Completed   = "completed"
	Interrupted = "interrupted"
	Failed      = "failed"
)

// A Turn is a request of the user's and all that Codex did about it.
type Turn struct {
	// ID is not always unique in a legacy rollout.
	ID string
	// Ordinal orders the turns of a thread, and does not change as the file grows. A
	// paginated rollout numbers its records; in a legacy one it is a byte offset.
	Ordinal int64
	// Status stays InProgress if no ending is recorded, whether or not the turn runs.
	Status string
	// Error is in the app server's shape, and nil if there is none.
	Error jsontext.Value
	// ErrorRecord is where the Error is recorded, for [Turn.ErrorItem].
	ErrorRecord lines.Span
	// StartedAt and CompletedAt are in Unix seconds.
	StartedAt, CompletedAt, DurationMs *int64
	RootTurnID, ClientTurnID           *string

	// Items is in the order of their ordinals. Not all are to be shown: see
	// [Item.Listed] and [Item.InTranscript]. It is shared, and must not be changed.
	Items []Item
}

// An Item is one thing said or done in a turn. It holds only where its records
// lie; [Reader.Read] gives its content.
type Item struct {
	// Ordinal is that of the item's first record.
	Ordinal int64

	first  lines.Span
	later  *laterRecord
	key    uint64 // a hash of the id that later records know it by, or 0
	number int32  // its N, if its id is item-N
	kind   record.Kind
	state  itemState

	// Message says that it is a userMessage or an agentMessage.
	Message bool
}

type itemState uint8

const (
	// listed is an item of Codex's own answer.
	listed itemState = iota
	// added is a call or an error that Codex's answer leaves out.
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
	previous *laterRecord
}

// Listed reports whether Codex's own answer has the item.
func (it Item) Listed() bool { return it.state == listed }

// InTranscript reports whether a transcript has the item. Besides the listed ones,
// it has the commands, other tool calls and errors that Codex leaves out, whose
// ids begin with "added-".
func (it Item) InTranscript() bool { return it.state == listed || it.state == added }

// Size returns the length of the item's records in bytes. The item itself is seldom
// much longer, and can be several times shorter.
func (it Item) Size() int64 {
	size := it.first.Size
	for r := it.later; r != nil; r = r.previous {
		size += r.span.Size
	}
	return size
}

// appendSpans appends where the item's records lie, newest first.
func (it Item) appendSpans(spans []lines.Span) []lines.Span {
	for r := it.later; r != nil; r = r.previous {
		spans = append(spans, r.span)
	}
	return append(spans, it.first)
}

// defaultID returns the id that the item has unless its records give it one.
func (it Item) defaultID() string {
	switch {
	case it.number > 0:
		return numberedID(it.number)
	case it.state == added:
		return "added-" + strconv.FormatInt(it.first.Offset, 10)
	default:
		return "record-" + strconv.FormatInt(it.Ordinal, 10)
	}
}
