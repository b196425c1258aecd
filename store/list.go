package store

import (
	"context"
	"path/filepath"
	"slices"

	"codex-node/store/rollout"
	"codex-node/store/sqlite"
)

// Other requests wait for the database while a batch of threads is read.
const (
	// MaxBatch is the most threads to ask for at once.
	MaxBatch = 128
	// maxBatchBytes ends a batch of huge titles early, after some milliseconds.
	maxBatchBytes = 4 << 20
)

// Revision is equal in two Lists only if [List.Read] gives the same in both.
type Revision struct{ config, rows, names, strays uint64 }

// List is the home's threads, for one request on one goroutine.
//
// Listing has two steps, so that the dearer one can be kept. Read gives the
// candidates, which hold for as long as Revision does. Shows has the last word
// on each, and must be asked every time.
type List struct {
	home      *Home
	settings  settings
	state     sqlite.State
	strays    []*Thread // in list order
	revision  Revision
	pageQuery string // chosen on first use
	files     finder
	holders   holderView
}

// List looks at the home as it is now.
func (h *Home) List(ctx context.Context) (*List, error) {
	l, err := h.rowsOnly(ctx)
	if err != nil {
		return nil, err
	}
	found, err := h.strays.current(ctx, l.state)
	if err != nil {
		return nil, err
	}
	l.strays, l.revision.strays = found.threads, found.version
	return l, nil
}

// rowsOnly returns a List that lacks the rollouts without a row.
func (h *Home) rowsOnly(ctx context.Context) (*List, error) {
	settings, err := h.settings()
	if err != nil {
		return nil, err
	}
	state, err := h.state.Refresh(ctx, filepath.Join(settings.dir, stateFile))
	if err != nil {
		return nil, err
	}
	return &List{
		home: h, settings: settings, state: state, files: h.newFinder(),
		revision: Revision{config: settings.version, rows: state.Version, names: h.names.refresh()},
	}, nil
}

// Revision tells whether candidates kept from an earlier List still hold.
func (l *List) Revision() Revision { return l.revision }

// HeldBytes is about how much memory the threads that have no row take.
func (l *List) HeldBytes() int {
	const strayBytes = 600 // with a preview of one line
	return len(l.strays) * strayBytes
}

// Read calls each, in order, for about n candidates after a position. It
// returns the position to go on from, and whether more may follow.
//
// each must not call the store. Name and Preview come whole and may be huge;
// copy what you keep of them.
func (l *List) Read(ctx context.Context, after Position, n int, each func(*Thread)) (last Position, more bool, err error) {
	start, found := slices.BinarySearchFunc(l.strays, after, func(t *Thread, p Position) int { return t.Compare(p) })
	if found {
		start++
	}
	ahead := l.strays[start:min(start+n, len(l.strays))]
	if more = start+n < len(l.strays); more {
		last = ahead[n-1].Position
	}
	// Codex may have given these a row since they were found.
	strays, err := l.withoutRows(ctx, ahead)
	if err != nil {
		return last, false, err
	}
	flush := func(before *Position) {
		for ; len(strays) > 0 && (before == nil || strays[0].Compare(*before) < 0); strays = strays[1:] {
			each(l.completeStray(strays[0]))
		}
	}
	lastRow, full, err := l.readRows(ctx, after, n, func(t *Thread) {
		if !more || t.Compare(last) <= 0 {
			strays = slices.DeleteFunc(strays, func(stray *Thread) bool { return stray.ID == t.ID })
			flush(&t.Position)
			each(t)
		}
	})
	if full && (!more || lastRow.Compare(last) < 0) {
		flush(&lastRow)
		return lastRow, true, err
	}
	flush(nil)
	return last, more, err
}

func (l *List) withoutRows(ctx context.Context, threads []*Thread) ([]*Thread, error) {
	ids := make([]string, len(threads))
	for i, t := range threads {
		ids[i] = t.ID
	}
	rowless, err := l.rowless(ctx, ids)
	return slices.DeleteFunc(slices.Clone(threads), func(t *Thread) bool { return !rowless[t.ID] }), err
}

// completeStray adds what a rollout does not say of itself.
func (l *List) completeStray(stray *Thread) *Thread {
	t := *stray
	if t.paginated {
		t.Name = l.home.loggedName(t.ID)
	} else {
		t.Name = l.home.legacyName(&t, "", "")
	}
	if t.ModelProvider == "" {
		t.ModelProvider = l.settings.provider
	}
	return &t
}

// Shows reports whether a candidate belongs in the list: its rollout exists,
// and OpenClaw did not create it.
func (l *List) Shows(ctx context.Context, ref Ref) bool {
	if !l.files.stillHas(ref.file) {
		return false
	}
	if !ref.unknownOrigin {
		return true
	}
	hidden, known := l.home.origins.get(ref.file)
	if !known {
		header, err := rollout.ReadHeader(ctx, l.home.path(ref.file))
		if err != nil {
			return true // as Codex lists a row whose rollout is empty
		}
		hidden = header.Originator == hiddenOriginator
		l.home.origins.put(ref.file, hidden)
	}
	return !hidden
}

func (l *List) thread(ctx context.Context, id string) (Thread, error) {
	t, hasRow, err := l.readRow(ctx, id)
	if err == nil && !hasRow {
		t, err = l.stray(ctx, id)
	}
	if err != nil {
		return Thread{}, err
	}
	if t == nil || !l.files.has(t.file) || !l.Shows(ctx, t.Ref) {
		return Thread{}, ErrNotListed
	}
	return t.clipped(), nil
}

// stray returns a thread that has no row, or nil.
func (l *List) stray(ctx context.Context, id string) (*Thread, error) {
	if !isUUID(id) {
		return nil, nil
	}
	t, err := l.home.strays.find(ctx, l.state, id)
	if t != nil {
		return l.completeStray(t), nil
	}
	if err == nil {
		t, _, err = l.readRow(ctx, id) // the search passes over a thread that has just got its row
	}
	return t, err
}
