package history

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"codex-node/store"
	"codex-node/store/rollout"
)

// A Locator tells where the items of whole threads lie, for a caller such as a search that
// reads many threads once. It has a cache of its own, so that it does not evict from the
// Reader's cache the threads that a user is paging through.
type Locator struct{ reader *Reader }

// NewLocator returns a Locator, which is safe for concurrent use.
func NewLocator(home *store.Home) Locator {
	rollouts := rollout.NewCache()
	rollouts.NoPages = true
	return Locator{&Reader{home: home, rollouts: rollouts}}
}

// Files returns the rollouts that make up the history of the one named file, oldest
// first. The first is "" if it is lost.
func (l Locator) Files(ctx context.Context, file string) ([]string, error) {
	header, err := rollout.ReadHeader(ctx, l.reader.home.Path(file))
	if err != nil && !errors.Is(err, rollout.ErrNoHeader) {
		return nil, err
	}
	links, err := l.reader.home.Lineage(ctx, file, header)
	files := make([]string, len(links))
	for i, link := range links {
		files[len(links)-1-i] = link.File
	}
	return files, err
}

// Contents returns all the items of a transcript, with the errors of failed turns,
// ready for [rollout.ReadEach]. files is from [Locator.Files], and there is a list for each.
func (l Locator) Contents(ctx context.Context, files []string) ([][]rollout.Item, error) {
	segments, err := l.reader.openSegments(ctx, files[len(files)-1], math.MaxInt64)
	if err != nil {
		return nil, err
	}
	defer closeSegments(segments)
	if len(segments) > len(files) {
		return nil, rollout.ErrChanged
	}
	h := newHistory(segments)

	contents := make([][]rollout.Item, len(files))
	opened := contents[len(files)-len(segments):]
	add := func(item rollout.Item) {
		at := slices.IndexFunc(segments[:len(segments)-1], func(s segment) bool { return item.Ordinal < s.end })
		if at < 0 {
			at = len(segments) - 1
		}
		opened[at] = append(opened[at], item)
	}
	for entry := range h.Transcript(h.Newest()) {
		if entry.Item != nil {
			add(*entry.Item)
		} else if entry.Turn.Error != nil {
			add(entry.Turn.ErrorItem())
		}
	}
	for _, items := range contents {
		slices.Reverse(items) // which leaves little to sort
		slices.SortStableFunc(items, func(a, b rollout.Item) int { return cmp.Compare(a.End(), b.End()) })
	}
	return contents, nil
}

// Forget frees what was kept for the next read of these files.
func (l Locator) Forget(files []string) {
	for _, file := range files {
		l.reader.rollouts.Forget(l.reader.home.Path(file))
	}
}
