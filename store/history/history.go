// Package history reads a thread's turns and items.
package history

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"math"

	"codex-node/store"
	"codex-node/store/rollout"
	"codex-node/store/sqlite"
	"codex-node/store/stamp"
	"codex-node/store/threads"
)

// maxAttempts is how often a read starts over when Codex moves or rewrites a
// file under it. No single operation of Codex's does that more than twice.
const maxAttempts = 8

// ErrStale means that a Place is in a history which Codex has since rewritten.
var ErrStale = errors.New("the thread was rewritten")

// Turn is one turn without its items. Its Status is inProgress only while a
// process is running it.
type Turn = rollout.Turn

// Place is where to go on reading a history, towards its start. It holds while
// the thread grows.
type Place struct {
	Paginated bool
	// Turn and Item are the ordinals of the newest turn, and item of it, to read.
	Turn, Item int64
	// PastEnding says that the turn's ending has been read.
	PastEnding bool
	// TurnID and AfterItemID find the place again when a migration has changed
	// the ordinals. The second is the last of Codex's own items read in that turn.
	TurnID, AfterItemID string
}

// source is one of Codex's two ways to keep a history.
type source interface {
	// turns returns up to n turns with ordinals of at most from, newest first.
	turns(ctx context.Context, from int64, n int) ([]Turn, error)
	// items returns a turn's items as Codex does, oldest first.
	items(ctx context.Context, turn Turn) ([]ItemRef, error)
	// transcript returns up to n of the items to show with a turn, with
	// ordinals of at most from, newest first.
	transcript(ctx context.Context, turn Turn, from int64, n int) ([]ItemRef, error)
	// messages returns up to n of the user's and the agent's, newest first.
	messages(ctx context.Context, n int) ([]ItemRef, error)
	close()
}

// History is one thread's turns, for the length of a [Reader.Read].
type History struct {
	reader    *Reader
	thread    *threads.Thread
	source    source
	paginated bool
	opened    stamp.Stamp // of the rollout
	mayRetry  bool
}

// Reader reads the histories of one home. It is safe for concurrent use.
type Reader struct {
	home     *store.Home
	list     *threads.List
	isActive func(context.Context, *threads.Thread) bool
	rollouts *rollout.Cache
}

// NewReader returns a Reader that asks isActive whether a turn is running in a thread.
func NewReader(home *store.Home, list *threads.List, isActive func(context.Context, *threads.Thread) bool) *Reader {
	return &Reader{home: home, list: list, isActive: isActive, rollouts: rollout.NewCache()}
}

// Read calls read with the history of a listed thread. If Codex moves or
// rewrites the thread's files meanwhile, it calls read again.
func (r *Reader) Read(ctx context.Context, id string, read func(*History) error) error {
	rolloutsOnly := false
	for attempt := 1; ; attempt++ {
		t, err := r.list.Thread(ctx, id)
		if err != nil {
			return err
		}
		history := &History{reader: r, thread: t, opened: stamp.Of(r.home.Path(t.File)), mayRetry: attempt < maxAttempts}
		if history.source, err = r.openSource(ctx, t, rolloutsOnly); err == nil {
			err = history.lend(read)
		}
		switch {
		case !history.mayRetry:
			return err
		case sqlite.Kind(err) != nil && !rolloutsOnly:
			// The rollouts hold all that the history database does, so its faults cost only time.
			r.home.Log.Warn("reading a thread from its rollouts alone", "error", err)
			rolloutsOnly = true
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, rollout.ErrChanged):
			return err
		}
	}
}

func (h *History) lend(read func(*History) error) error {
	defer h.source.close()
	_, h.paginated = h.source.(paginated)
	return read(h)
}

// openSource lets the files overrule the row's mode, since a migration cannot
// change both at once.
func (r *Reader) openSource(ctx context.Context, t *threads.Thread, rolloutsOnly bool) (source, error) {
	if !t.Paginated {
		file, err := r.rollouts.Open(ctx, r.home.Path(t.File))
		if err != nil {
			return nil, err
		}
		if !file.Paginated() {
			return legacy{file}, nil
		}
		file.Close()
	}
	return r.openPaginated(ctx, t.File, rolloutsOnly)
}

// Newest is the place before the newest turn.
func (h *History) Newest() Place {
	return Place{Paginated: h.paginated, Turn: math.MaxInt64, Item: math.MaxInt64}
}

// PlaceOf returns the place that starts with a turn.
func (h *History) PlaceOf(turn Turn) Place {
	return Place{Paginated: h.paginated, Turn: turn.Ordinal, Item: math.MaxInt64, TurnID: turn.ID}
}

// Find returns what a place from an earlier read has become, or ErrStale.
func (h *History) Find(ctx context.Context, place Place) (Place, error) {
	if place.Paginated == h.paginated {
		return place, nil
	}
	newer := h.Newest()
	for turn, err := range h.Turns(ctx, newer, threads.MaxBatch) {
		if err != nil {
			return Place{}, err
		}
		if turn.ID != place.TurnID {
			newer = h.PlaceOf(turn)
			continue
		}
		found := h.PlaceOf(turn)
		found.Item, found.PastEnding = newer.Turn-1, place.PastEnding
		if place.AfterItemID != "" {
			var after int64
			after, err = h.ordinalOf(ctx, turn, place.AfterItemID)
			found.Item = after - 1
		}
		return found, err
	}
	return Place{}, ErrStale
}

func (h *History) ordinalOf(ctx context.Context, turn Turn, itemID string) (int64, error) {
	refs, err := h.Items(ctx, turn)
	for i := 0; i < len(refs) && err == nil; i++ {
		item := Item{id: refs[i].id}
		if item.id == "" {
			item, err = refs[i].Read(ctx)
		}
		if item.id == itemID {
			return refs[i].Ordinal, nil
		}
	}
	return 0, cmp.Or(err, ErrStale)
}

// Turns yields the turns from a place on, newest first. expected is how many
// the caller is likely to take.
func (h *History) Turns(ctx context.Context, from Place, expected int) iter.Seq2[Turn, error] {
	return func(yield func(Turn, error) bool) {
		for next := from.Turn; ; {
			turns, err := h.source.turns(ctx, next, expected)
			for i := 0; i < len(turns) && err == nil; i++ {
				if err = h.settle(ctx, &turns[i]); err == nil && !yield(turns[i], nil) {
					return
				}
			}
			if err != nil {
				yield(Turn{}, err)
			}
			if err != nil || len(turns) < expected {
				return
			}
			next = turns[len(turns)-1].Ordinal - 1
		}
	}
}

// settle decides what an unfinished turn is. A crash leaves one for good, so it
// is running only if it is the newest, and the thread is active.
func (h *History) settle(ctx context.Context, turn *Turn) error {
	if turn.Status != rollout.InProgress {
		return nil
	}
	if h.reader.isActive(ctx, h.thread) {
		newest, err := h.source.turns(ctx, math.MaxInt64, 1)
		if err != nil || len(newest) == 1 && newest[0].Ordinal == turn.Ordinal {
			return err
		}
	}
	// A rollout that has grown since we opened it may hold the turn's ending.
	if h.mayRetry && !h.opened.Equal(stamp.Of(h.reader.home.Path(h.thread.File))) {
		return rollout.ErrChanged
	}
	turn.Status = rollout.Interrupted
	return nil
}

// Items returns a turn's items as Codex gives them, oldest first.
func (h *History) Items(ctx context.Context, turn Turn) ([]ItemRef, error) {
	return h.source.items(ctx, turn)
}

// Messages returns up to n messages of the user and the agent, newest first,
// without loading any other item.
func (h *History) Messages(ctx context.Context, n int) ([]ItemRef, error) {
	return h.source.messages(ctx, n)
}

// Entry is a step of a transcript: an item, or else the ending of Turn.
type Entry struct {
	// Place starts with this entry.
	Place Place
	Turn  Turn
	Item  *ItemRef
}

// Transcript yields the items from a place on, newest first, with each turn's
// ending before its items. Unlike Items, it has what Codex drops from a legacy
// thread, and puts a command that outlived its turn where it ended.
func (h *History) Transcript(ctx context.Context, from Place, expected int) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		// through yields one turn's entries, and reports whether to go on.
		through := func(turn Turn) bool {
			place := h.PlaceOf(turn)
			if place.Turn == from.Turn {
				place = from
			} else if h.paginated {
				place.Item = from.Item
			}
			from.Item = min(from.Item, turn.Ordinal-1)
			return h.entries(ctx, turn, place, expected, yield)
		}
		for turn, err := range h.Turns(ctx, from, expected) {
			if err != nil {
				yield(Entry{}, err)
			}
			if err != nil || !through(turn) {
				return
			}
		}
		if h.paginated && from.Item > 0 {
			through(Turn{}) // items from before the first turn's own record
		}
	}
}

func (h *History) entries(ctx context.Context, turn Turn, place Place, expected int, yield func(Entry, error) bool) bool {
	ending := func() bool {
		if place.PastEnding {
			return true
		}
		entry := Entry{Place: place, Turn: turn}
		place.PastEnding = true
		return yield(entry, nil)
	}
	for {
		items, err := h.source.transcript(ctx, turn, place.Item, expected)
		if err != nil {
			yield(Entry{}, err)
			return false
		}
		for i := range items {
			place.Item = items[i].Ordinal
			if items[i].turnID == turn.ID && !ending() || !yield(Entry{Place: place, Turn: turn, Item: &items[i]}, nil) {
				return false
			}
			place.Item--
		}
		if len(items) < expected {
			place.Item = turn.Ordinal - 1
			return ending()
		}
	}
}
