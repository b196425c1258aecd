// Package rollout reads the files in which Codex records a thread, one JSON record
// a line, and gives their turns and items as Codex's app server would.
//
// [Cache.Open] returns a [Reader] of a file. The first call makes one pass that
// notes where each item's records lie. Later calls read only what was appended, and
// a page reads only its own records. [ReadHeader] and [ReadSummary] look at the
// beginning of a file, and a [Tail] at its end; neither indexes it.
//
// Codex's own answer leaves out many tool calls, errors and goals. The items that it
// has are called listed here, and those that only our transcripts have are called added.
//
// Every path may be given with or without ".zst". The plain file counts if both
// exist, and the error matches [io/fs.ErrNotExist] if neither does. A line that is
// not JSON is skipped, as is a type of record that we do not know. Unknown words
// and fields inside a record are harmless.
package rollout

import (
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rollout/internal/lines"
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
	// Reviewed says that a review ended in it. Codex records the end of such a turn
	// under the id of another, so its Status can stay InProgress.
	Reviewed bool
	// Error is in the app server's shape, and nil if there is none.
	Error jsontext.Value
	// ErrorRecord is where the Error is recorded, for [Turn.ErrorItem].
	ErrorRecord lines.Span
	// StartedAt and CompletedAt are in Unix seconds.
	StartedAt, CompletedAt, DurationMs *int64
	RootTurnID, ClientTurnID           *string
	// FirstAt and LastAt are when its first and its last record were written. Unlike
	// the times above, they are known in old rollouts too, and a migration keeps them.
	FirstAt, LastAt time.Time

	// Items is in the order of their ordinals. Not all are to be shown: see
	// [Item.Listed] and [Item.InTranscript]. It is shared, and must not be changed.
	Items []Item
}
