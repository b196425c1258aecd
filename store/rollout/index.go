package rollout

import (
	"context"
	"errors"
	"slices"

	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
)

const (
	// The bytes of memory that an index takes for each of its parts, near enough.
	turnWeight, slotWeight, partWeight = 320, 56, 24
	// maxIndexWeight is the most memory that one index may take. It is enough for
	// about three million items; the largest real threads have under a tenth of that.
	maxIndexWeight = 256 << 20
	// fewSlots is how many items a turn may have before it gets a table of their ids.
	fewSlots = 64
)

// An index notes the turns of a rollout and where their items' records lie.
type index struct {
	paginated  bool
	headerless bool
	// refused says that the file is too large, and nothing but its version is kept.
	refused bool
	version version
	// offset is where reading goes on, and line the number of the line there.
	offset, line int64
	// unterminated says that the last line was taken in without its line feed.
	unterminated bool

	turns  []*turn        // nil where a paginated turn has moved on
	byID   map[string]int // the oldest turn with each id
	weight int64
	// keptWeight is the memory that the records kept of a compressed file may take.
	keptWeight int64

	legacy      legacyState
	lastOrdinal int64 // of a paginated rollout

	// snapshot is nil unless all of version has been read. Turns of an earlier epoch
	// may belong to snapshots, and are copied before they are changed.
	snapshot *snapshot
	epoch    int
}

type turn struct {
	Turn
	slots []slot
	// byKey is made once there are many slots. Snapshots do not read it.
	byKey map[uint64]int32
	epoch int

	shown     int  // how many slots are Codex's own
	lastShown int  // the position of the last of them
	implicit  bool // named rollout-N, for want of a record that starts it
	rowless   bool // only its items are in this paginated rollout, so far
}

// A slot is one item of a turn.
type slot struct {
	ordinal int64
	last    *part
	key     uint64 // a hash of the id that later records know it by
	number  int32  // its N, if its id is item-N
	kind    record.Kind
	state   slotState
	message bool
}

type slotState uint8

const (
	shown    slotState = iota // one of Codex's own items
	added                     // in transcripts only
	hidden                    // was to be added, but something else shows it
	foreseen                  // is shown by something else, and not to be added when it comes
)

// A part is one record of an item. Parts never change, so snapshots share them.
type part struct {
	lines.Span
	earlier *part
}

func newIndex(ctx context.Context, file *lines.File) (*index, error) {
	header, err := readHeader(ctx, file)
	if err != nil && !errors.Is(err, ErrNoHeader) {
		return nil, err
	}
	return &index{
		paginated:  header.HistoryMode == "paginated",
		headerless: err != nil,
		version:    versionOf(file),
		byID:       make(map[string]int),
	}, nil
}

// canGrow reports whether what was appended to the file leaves the meaning of what
// has been read as it was.
func (x *index) canGrow(file *lines.File) bool {
	if x.headerless && x.offset < headerSearch {
		return false
	}
	if !x.unterminated {
		return true
	}
	var next [2]byte
	n, _ := file.ReadAt(next[:], x.offset) // what cannot be read is no line end
	return next[0] == '\n' || string(next[:n]) == "\r\n"
}

// storedRead returns how many of the file's stored bytes need no reading again.
func (x *index) storedRead(file *lines.File) int64 {
	if file.Compressed {
		return 0
	}
	return x.offset
}

// publish makes the snapshot of all that has been read.
func (x *index) publish() {
	s := &snapshot{paginated: x.paginated, version: x.version, turns: make([]*turn, 0, len(x.turns))}
	for _, t := range x.turns {
		switch {
		case t == nil:
		case t.rowless:
			s.rowless = append(s.rowless, t)
		default:
			s.turns = append(s.turns, t)
		}
	}
	x.snapshot = s
	x.epoch++
}

// appendTurn adds a turn at the end, and returns its position.
func (x *index) appendTurn(t *turn) int {
	t.epoch = x.epoch
	x.turns = append(x.turns, t)
	x.weight += turnWeight + int64(len(t.ID))
	if _, taken := x.byID[t.ID]; !taken {
		x.byID[t.ID] = len(x.turns) - 1
	}
	return len(x.turns) - 1
}

// edit returns the turn at position i, safe to change.
func (x *index) edit(i int) *turn {
	if t := x.turns[i]; t.epoch != x.epoch {
		clone := *t
		clone.slots, clone.epoch = slices.Clone(t.slots), x.epoch
		x.turns[i] = &clone
	}
	return x.turns[i]
}

// appendSlot adds an item whose first record is f to the end of t.
func (x *index) appendSlot(t *turn, f *fact, s slot) {
	s.ordinal, s.kind, s.message, s.last = f.ordinal, f.kind, f.message, &part{Span: f.span}
	at := len(t.slots)
	t.slots = append(t.slots, s)
	x.weight += slotWeight + partWeight
	if s.state == shown {
		t.shown++
		t.lastShown = at
	}
	if at == fewSlots {
		t.byKey = make(map[uint64]int32)
		for i := range at {
			t.noteKey(i)
		}
	}
	if t.byKey != nil {
		t.noteKey(at)
	}
}

// appendPart adds the record f to the item s.
func (x *index) appendPart(s *slot, f *fact) {
	s.last = &part{Span: f.span, earlier: s.last}
	x.weight += partWeight
}

// put makes f the new state of the item with its id, or else a new item.
func (x *index) put(t *turn, f *fact, s slot) {
	at, found := t.find(s.key)
	if !found {
		x.appendSlot(t, f, s)
		return
	}
	t.slots[at].kind, t.slots[at].message = f.kind, f.message
	x.appendPart(&t.slots[at], f)
}

// find returns the position of the item with the given key. Where ids repeat,
// Codex means the first of its items, while a result belongs to the last call.
func (t *turn) find(key uint64) (at int, found bool) {
	if t.byKey != nil {
		at, found := t.byKey[key]
		return int(at), found
	}
	for i := range t.slots {
		if t.slots[i].key == key && (!found || t.slots[i].state != shown) {
			at, found = i, true
		}
	}
	return at, found
}

func (t *turn) noteKey(at int) {
	s := &t.slots[at]
	if _, taken := t.byKey[s.key]; !taken || s.state != shown {
		t.byKey[s.key] = int32(at)
	}
}
