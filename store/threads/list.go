// Package threads lists the threads of a Codex home, in Codex's order and by its
// rules. Most have a row in Codex's state database. Those that have only a rollout,
// because it was copied in or the database was lost, are listed among them. So are
// those that have turns, and that Codex hides only for want of a preview.
package threads

import (
	"context"
	"errors"
	"iter"
	"strings"

	"codex-node/store"
	"codex-node/store/paths"
	"codex-node/store/stamp"
	"codex-node/store/text"
)

// ErrNotListed is the one answer for a thread that is unknown or hidden.
var ErrNotListed = errors.New("no such thread")

// List is the threads of one home. Its methods are safe for concurrent use.
type List struct {
	home    *store.Home
	names   *stamp.Cached[map[string]string]
	rowless *rowless
	origins origins
	cache   cache
}

// NewList does not read anything yet.
func NewList(home *store.Home) *List {
	return &List{
		home:    home,
		names:   stamp.NewCached(home.Path(store.NamesFile), parseNames),
		rowless: newRowless(),
	}
}

// Query selects threads. The zero Query selects all.
type Query struct {
	// After is where in the list to start.
	After Position
	// Title is a part of the title, in any letter case and Unicode form.
	Title string
	// Cwd is the whole of a working folder. Subfolders adds those below it.
	Cwd        string
	Subfolders bool
	// IDPrefix is the start of an id.
	IDPrefix string
	// UncheckedOrigin lets through threads that [List.IsOpenClaws] may yet hide. It is for
	// a caller who shows few of many, since in an older home each check opens a rollout.
	UncheckedOrigin bool
	// Whole waits for every thread without a row, where a service's list would start with
	// those found so far.
	Whole bool
	// Expected is how many threads the caller is likely to take, if it knows.
	Expected int
}

// All yields the listed threads that the query selects, newest first. After an error it stops.
func (l *List) All(ctx context.Context, query Query) iter.Seq2[*Thread, error] {
	return func(yield func(*Thread, error) bool) {
		if err := l.each(ctx, query, func(t *Thread) bool { return yield(t, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

func (l *List) each(ctx context.Context, query Query, yield func(*Thread) bool) error {
	v, err := l.newView(ctx)
	if err != nil {
		return err
	}
	v.rowless, err = l.rowless.forList(ctx, v, query)
	if err != nil {
		return err
	}
	query.Title = text.Fold(query.Title)
	folder := paths.NewFolder(query.Cwd)
	return v.walk(ctx, query.After, query.firstBatch(), func(t *Thread) bool {
		if !query.selects(t, folder) || !v.isShown(ctx, t, !query.UncheckedOrigin) {
			return true
		}
		return yield(t)
	})
}

func (q *Query) isFiltered() bool { return q.Title != "" || q.Cwd != "" || q.IDPrefix != "" }

// firstBatch is how many rows to ask the database for at first.
func (q *Query) firstBatch() int {
	if q.isFiltered() || q.Expected < 1 {
		return MaxBatch
	}
	return min(q.Expected, MaxBatch)
}

func (q *Query) selects(t *Thread, folder paths.Folder) bool {
	inFolder := t.folder.Is
	if q.Subfolders {
		inFolder = t.folder.IsWithin
	}
	if q.Cwd != "" && !inFolder(folder) {
		return false
	}
	return strings.Contains(t.foldedTitle, q.Title) && strings.HasPrefix(t.ID, q.IDPrefix)
}

// Thread returns a thread that the list would show, or ErrNotListed.
func (l *List) Thread(ctx context.Context, id string) (*Thread, error) {
	v, err := l.newView(ctx)
	if err != nil {
		return nil, err
	}
	thread, err := v.find(ctx, id)
	if err != nil {
		return nil, err
	}
	if thread == nil {
		return nil, ErrNotListed
	}
	exists, err := v.files.HasRollout(thread.File)
	if err != nil {
		return nil, err
	}
	if !exists {
		return nil, ErrNotListed
	}
	hidden, err := l.IsOpenClaws(ctx, thread)
	if err != nil {
		return nil, err
	}
	if hidden {
		return nil, ErrNotListed
	}
	return thread, nil
}
