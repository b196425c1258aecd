// Package history reads a thread's turns and items, in either history mode.
//
// Everything comes from the thread's rollout and the rollouts that it continues.
// Codex's history database is not read: it lacks calls that a transcript shows,
// and it can lag behind the rollout or be lost.
package history

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"slices"
	"sort"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store"
	"codex-node/store/rollout"
	"codex-node/store/stamp"
	"codex-node/store/threads"
)

const (
	// maxAttempts is how often a read starts over when Codex moves or rewrites a
	// file under it. No single operation of Codex's does that more than twice,
	// but a script can run many of them in a row.
	maxAttempts = 32
	// firstRecentBytes is how much of the end of a long paginated rollout is indexed
	// at first, which takes a few milliseconds. Each time that a read needs older
	// turns, recentGrowth times as much is.
	firstRecentBytes = 32 << 20
	recentGrowth     = 4
)

// Reader reads the histories of one home. It is safe for concurrent use.
type Reader struct {
	home     *store.Home
	list     *threads.List
	isActive func(context.Context, *threads.Thread) bool
	rollouts *rollout.Cache

	firstRecentBytes int64
}

// NewReader returns a Reader that asks isActive whether a turn is running in a thread.
func NewReader(home *store.Home, list *threads.List, isActive func(context.Context, *threads.Thread) bool) *Reader {
	return &Reader{home: home, list: list, isActive: isActive, rollouts: rollout.NewCache(), firstRecentBytes: firstRecentBytes}
}

// History is one thread as it was when a [Reader.Read] began. It is valid until
// that call returns.
type History struct {
	segments  []segment // oldest first
	paginated bool
	// turns is oldest first. unstarted has the turns of which only items are recorded.
	turns, unstarted []*rollout.Turn
	// running is the turn that a process is running, or nil.
	running *rollout.Turn
	// mayHaveEnded says that the newest turn has no ending and does not run, but that
	// the rollout has grown since it was opened.
	mayHaveEnded bool
	// exhausted says that a caller has gone past the oldest of turns.
	exhausted bool
}

func newHistory(segments []segment) *History {
	h := &History{segments: segments}
	h.paginated = h.newest().Paginated()
	h.turns, h.unstarted = join(segments)
	return h
}

// Read calls read with the history of a listed thread. It calls read again if Codex
// moves or rewrites the thread's files meanwhile, or if read has asked for older
// turns than were indexed. Only the last call counts.
func (r *Reader) Read(ctx context.Context, id string, read func(*History) error) error {
	for attempt := 1; ; attempt++ {
		last := attempt == maxAttempts
		err := r.attempt(ctx, id, last, read)
		changed := errors.Is(err, fs.ErrNotExist) || errors.Is(err, rollout.ErrChanged)
		if last || !changed {
			return err
		}
	}
}

// attempt calls read, and indexes more of a long rollout each time that read has run
// out of turns.
func (r *Reader) attempt(ctx context.Context, id string, last bool, read func(*History) error) error {
	thread, err := r.list.Thread(ctx, id)
	if err != nil {
		return err
	}
	recentBytes := r.firstRecentBytes
	for {
		h, err := r.open(ctx, thread, recentBytes)
		if err != nil {
			return err
		}
		err = h.use(last, read)
		indexedBytes, partial := h.newest().Partial()
		if !partial || !h.exhausted {
			return err
		}
		recentBytes = indexedBytes * recentGrowth
	}
}

func (r *Reader) open(ctx context.Context, thread *threads.Thread, recentBytes int64) (*History, error) {
	path := r.home.Path(thread.File)
	before := stamp.Of(path)
	segments, err := r.openSegments(ctx, thread.File, recentBytes)
	if err != nil {
		return nil, err
	}
	h := newHistory(segments)

	// A crash leaves a turn unfinished for good, so only the newest can be running.
	if n := len(h.turns); n > 0 && h.turns[n-1].Status == rollout.InProgress {
		if r.isActive(ctx, thread) {
			h.running = h.turns[n-1]
		} else {
			h.mayHaveEnded = !before.Equal(stamp.Of(path))
		}
	}
	return h, nil
}

// use calls read and closes the files. Unless this is the last attempt, it would
// rather start over than call a turn interrupted that has just ended.
func (h *History) use(lastAttempt bool, read func(*History) error) error {
	defer closeSegments(h.segments)
	if h.mayHaveEnded && !lastAttempt {
		return rollout.ErrChanged
	}
	return read(h)
}

func (h *History) newest() *rollout.Reader { return h.segments[len(h.segments)-1].file }

// Turns yields the turns from a place on, newest first. A turn's Status is
// inProgress only while a process is running it.
func (h *History) Turns(from Place) iter.Seq[rollout.Turn] {
	return func(yield func(rollout.Turn) bool) {
		for _, turn := range slices.Backward(h.turns[:h.countUpTo(from.Turn)]) {
			if !yield(h.withStatus(turn)) {
				return
			}
		}
		h.exhausted = true
	}
}

// countUpTo returns how many turns have an ordinal of at most the given one.
func (h *History) countUpTo(ordinal int64) int {
	return sort.Search(len(h.turns), func(i int) bool { return h.turns[i].Ordinal > ordinal })
}

// withStatus returns a copy of a turn, which is interrupted if it has no ending and
// nothing is running it.
func (h *History) withStatus(recorded *rollout.Turn) rollout.Turn {
	turn := *recorded
	if turn.Status == rollout.InProgress && recorded != h.running {
		turn.Status = rollout.Interrupted
	}
	return turn
}

// ReadItem returns an item as Codex's app server gives it, shortened if its records
// are beyond about 20 MiB.
func (h *History) ReadItem(ctx context.Context, item rollout.Item) (jsontext.Value, error) {
	for _, s := range h.segments {
		if item.Ordinal < s.end {
			return s.file.Read(ctx, item)
		}
	}
	return h.newest().Read(ctx, item)
}
