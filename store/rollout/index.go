package rollout

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"

	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
	"codex-node/store/stamp"
)

const (
	// These are about the bytes of memory that an index takes for each such thing.
	turnMemory, itemMemory, laterRecordMemory = 368, 64, 48
	// maxIndexMemory is the most bytes that one index may take. It is enough for
	// over three million items; the largest real threads have under a tenth of that.
	maxIndexMemory = 256 << 20
	// fewItems is how many items a turn may have before it gets a table of their keys.
	fewItems = 64
)

var hashSeed = maphash.MakeSeed()

// An index notes the turns of a rollout and where their items' records lie.
type index struct {
	source    source
	paginated bool
	base      *Base
	// modeGuessed says that nothing in the file told its history mode.
	modeGuessed bool
	// bare says that lines with no envelope count. Elsewhere Codex skips them.
	bare bool
	// tooLarge says that the file was refused, and that only source is set.
	tooLarge bool

	// start is the offset at which reading began. Unless it is 0, the index is partial.
	start int64
	// offset is where reading goes on, and line the number of the line there.
	offset, line int64
	// unterminated says that the last line was indexed without its line feed.
	unterminated bool

	// turns begins with one that stands for no turn, and holds the items that are outside
	// all of them. It has nil where a paginated turn was moved to the end.
	turns  []*indexedTurn
	byID   map[string]int // the position of the oldest turn with each id
	memory int64          // bytes
	// current is the position of the turn that started last.
	current int

	legacy      legacyState
	lastOrdinal int64  // of a paginated rollout
	lastTurnID  string // that a record of a paginated rollout named
	// renumbered says that a record's ordinal was missing or out of order.
	renumbered bool
	// uncertainUpTo is the ordinal of the last record that may belong to a call from before
	// start. A partial index cannot tell how the turns up to there are to be shown.
	uncertainUpTo int64
	calls         callState
	review        reviewState

	// snapshot is nil unless all of source has been read.
	snapshot *snapshot
	// generation counts snapshots. A turn of an earlier generation may belong to one,
	// and so is copied before it is changed.
	generation int
}

// outside is the position in an index of the turn that stands for no turn.
const outside = 0

type indexedTurn struct {
	Turn
	byKey      map[uint64]int32 // positions in Items, once there are many
	generation int

	listed     int  // how many items are Codex's own
	lastListed int  // the position of the last of them
	implicit   bool // it is named rollout-N, since no record started it
	unstarted  bool // this paginated rollout has only items of it, so far
	fromStart  bool // the first record of it that was read is its start
}

// A snapshot is an index as it was when it had read a whole file. Readers use it
// while the index goes on growing.
type snapshot struct {
	source           source
	start            int64
	paginated        bool
	base             *Base
	turns, unstarted []*Turn
	cached           recordCache // used for a compressed file only
}

// newIndex returns the index of a file before any of its turns has been read. If the
// file allows it, the index leaves out what comes before the offset start.
func newIndex(ctx context.Context, file *lines.File, start int64) (*index, error) {
	header, err := readHeader(ctx, file)
	if err != nil && !errors.Is(err, ErrNoHeader) {
		return nil, err
	}
	mode, err := historyMode(ctx, file, header)
	if err != nil {
		return nil, err
	}
	x := &index{
		source:      sourceOfFile(file),
		paginated:   mode == paginatedMode,
		modeGuessed: mode == "",
		bare:        header.Bare,
		turns:       []*indexedTurn{outside: {unstarted: true}},
		byID:        make(map[string]int),
		calls:       callState{sessions: make(map[uint64]position), polls: make(map[uint64]position)},
	}
	if x.paginated && header.Base != nil {
		x.base, x.lastOrdinal = header.Base, max(header.Base.EndOrdinal, 0)
	}
	if x.paginated && !file.Compressed {
		x.start, x.offset = start, start
	}
	return x, nil
}

// validFor reports whether what has been indexed is still true of the file, so that
// at most its end is left to read.
func (x *index) validFor(file *lines.File) bool {
	switch {
	case !x.source.isPrefixOf(file):
		return false
	case x.source.size == file.Info.Size():
		return x.source.stamp.Equal(stamp.From(file.Info))
	case file.Compressed:
		return false
	case x.modeGuessed && x.offset < firstMessageSearch: // the new records may tell the mode
		return false
	case x.unterminated:
		// Anything but a line end after the last record spoils that record.
		var next [2]byte
		n, _ := file.ReadAt(next[:], x.offset) // what cannot be read is no line end
		return next[0] == '\n' || string(next[:n]) == "\r\n"
	default:
		return true
	}
}

// takeSnapshot publishes all that has been read.
func (x *index) takeSnapshot() {
	s := &snapshot{source: x.source, start: x.start, paginated: x.paginated, base: x.base, turns: make([]*Turn, 0, len(x.turns))}
	firstWhole := x.firstWholeTurn()
	for i, t := range x.turns {
		switch {
		case t == nil:
		case i == outside && len(t.Items) == 0:
		case t.unstarted || i < firstWhole:
			s.unstarted = append(s.unstarted, &t.Turn)
		default:
			s.turns = append(s.turns, &t.Turn)
		}
	}
	x.snapshot = s
	x.generation++
}

// firstWholeTurn returns the position from which a partial index has the turns just
// as an index of the whole file would.
func (x *index) firstWholeTurn() int {
	if x.start == 0 {
		return 0
	}
	first := len(x.turns)
	if x.renumbered { // the numbers that we gave depend on where reading began
		return first
	}
	for i, t := range slices.Backward(x.turns) {
		if t == nil || t.unstarted {
			continue
		}
		if !t.fromStart || t.Ordinal <= x.uncertainUpTo {
			break
		}
		first = i
	}
	// An item can come shortly before its turn's start, so that one is not certain.
	return first + 1
}

// appendTurn adds a turn at the end, and returns its position.
func (x *index) appendTurn(t *indexedTurn) int {
	t.generation = x.generation
	x.turns = append(x.turns, t)
	x.memory += turnMemory + int64(len(t.ID))
	if _, taken := x.byID[t.ID]; !taken {
		x.byID[t.ID] = len(x.turns) - 1
	}
	return len(x.turns) - 1
}

// edit returns the turn at position i, safe to change.
func (x *index) edit(i int) *indexedTurn {
	if t := x.turns[i]; t.generation != x.generation {
		clone := *t
		clone.Items, clone.generation = slices.Clone(t.Items), x.generation
		x.turns[i] = &clone
	}
	return x.turns[i]
}

// appendItem adds an item to the end of t. info describes its first record.
func (x *index) appendItem(t *indexedTurn, info *recordInfo, it Item) {
	it.Ordinal, it.first, it.kind, it.Traits = info.ordinal, info.span, info.kind, info.traits
	at := len(t.Items)
	t.Items = append(t.Items, it)
	x.memory += itemMemory
	if it.state == listed {
		t.listed++
		t.lastListed = at
	}
	if at == fewItems {
		t.byKey = make(map[uint64]int32)
		for i := range at {
			t.noteKey(i)
		}
	}
	if t.byKey != nil {
		t.noteKey(at)
	}
}

// appendRecord adds a later record to an item.
func (x *index) appendRecord(it *Item, info *recordInfo, role recordRole) {
	it.later = &laterRecord{span: info.span, ordinal: info.ordinal, role: role, previous: it.later}
	x.memory += laterRecordMemory
}

// putItem makes a record the new state of the item with its key, or else a new item.
// It returns the item's position.
func (x *index) putItem(t *indexedTurn, info *recordInfo, it Item) int {
	at, found := t.find(it.key)
	if !found {
		x.appendItem(t, info, it)
		return len(t.Items) - 1
	}
	t.Items[at].kind, t.Items[at].Traits = info.kind, info.traits
	if info.reasoning {
		x.continueReasoning(t, at, info)
	} else {
		x.appendRecord(&t.Items[at], info, plainRecord)
	}
	return at
}

// noteTime makes a record the last one so far of the current turn.
func (x *index) noteTime(info *recordInfo) {
	// A goal can be set long after a crash, and the ending that a migration gives to an
	// old turn has the time at which the next one began.
	if info.kind != record.GoalUpdated && info.kind != record.TurnComplete && !info.time.IsZero() {
		x.edit(x.current).LastAt = info.time
	}
}

// find returns the position of the item with the given key. Where ids repeat,
// Codex means the first of its items, while a result belongs to the last call.
func (t *indexedTurn) find(key uint64) (at int, found bool) {
	if key == 0 {
		return 0, false
	}
	if t.byKey != nil {
		at, found := t.byKey[key]
		return int(at), found
	}
	for i := range t.Items {
		if t.Items[i].key != key {
			continue
		}
		if t.Items[i].Listed() {
			return i, true
		}
		at, found = i, true
	}
	return at, found
}

// noteKey enters the item at a position in byKey, by the rule that find describes.
func (t *indexedTurn) noteKey(at int) {
	it := &t.Items[at]
	if _, taken := t.byKey[it.key]; !taken || !it.Listed() {
		t.byKey[it.key] = int32(at)
	}
}
