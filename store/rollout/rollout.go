// Package rollout reads the files in which Codex records a thread, one JSON record
// a line, and gives their turns and items as Codex's app server would.
//
// [Cache.Open] returns a file's [History]. The first call makes one pass that notes
// where each item's records lie; later calls read only what was appended, and a
// page reads only its own records. [ReadHeader], [ReadSummary] and [Tail.Refresh]
// look at one end of a file and never index it.
//
// Every path may be given with or without ".zst". The plain file counts if both
// exist, and the error matches [io/fs.ErrNotExist] if neither does. A record that
// does not decode is skipped, and the rest of the file is served.
package rollout

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	// ErrChanged means that a file was rewritten while its History was open.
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

// A Turn is a turn without its items.
type Turn struct {
	// ID is not always unique in a legacy rollout.
	ID string
	// Ordinal orders the turns of a file and never changes. In a paginated rollout it
	// is the ordinal that the history database has; in a legacy one, a byte offset.
	Ordinal int64
	// Status stays InProgress if no ending is recorded, whether or not the turn runs.
	Status string
	// Error is in the app server's shape, and nil if there is none.
	Error jsontext.Value
	// StartedAt and CompletedAt are in Unix seconds.
	StartedAt, CompletedAt, DurationMs *int64
	RootTurnID, ClientTurnID           *string
}

// An Item is one thing said or done in a turn.
type Item struct {
	ID, Type string
	// Ordinal orders the items of a turn, as a Turn's orders turns.
	Ordinal int64
	// JSON is the item as the app server gives it, except that null fields may be
	// left out. If it would not fit in a page, its long strings are cut and marked.
	JSON jsontext.Value
}

// A View selects the items of a turn.
type View int

const (
	// Codex is the items that Codex itself gives.
	Codex View = iota
	// Transcript adds the commands, other tool calls and errors that Codex leaves
	// out for a legacy thread. Their ids begin with "added-".
	Transcript
)
