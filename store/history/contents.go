package history

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"codex-node/store/rollout"
)

// Files returns the rollouts that make up the history of the one named file, oldest
// first. The first is "" if it is lost.
func (r *Reader) Files(ctx context.Context, file string) ([]string, error) {
	header, err := rollout.ReadHeader(ctx, r.home.Path(file))
	if err != nil && !errors.Is(err, rollout.ErrNoHeader) {
		return nil, err
	}
	links, err := r.home.Lineage(ctx, file, header)
	files := make([]string, len(links))
	for i, link := range links {
		files[len(links)-1-i] = link.File
	}
	return files, err
}

// Contents returns all the items of a transcript, with the errors of failed turns,
// ready for [rollout.ReadEach]. files is from [Reader.Files], and there is a list for each.
func (r *Reader) Contents(ctx context.Context, files []string) ([][]rollout.Item, error) {
	segments, err := r.openSegments(ctx, files[len(files)-1], math.MaxInt64)
	if err != nil {
		return nil, err
	}
	defer closeSegments(segments)
	if len(segments) > len(files) {
		return nil, rollout.ErrChanged
	}
	h := &History{segments: segments}
	h.paginated = h.newest().Paginated()
	h.turns, h.unstarted = join(segments)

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
func (r *Reader) Forget(files []string) {
	for _, file := range files {
		r.rollouts.Forget(r.home.Path(file))
	}
}
