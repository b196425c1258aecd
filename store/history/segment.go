package history

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"codex-node/store/rollout"
)

// A segment is one rollout's share of a history. A paginated fork or revert copies
// nothing, and continues another rollout instead. Any other thread is one segment.
type segment struct {
	file *rollout.Reader
	// end is the first ordinal that does not count. The next segment's are all higher.
	end int64
}

// openSegments opens the rollout named file and those that it continues, oldest
// first. A lost rollout ends the history there.
func (r *Reader) openSegments(ctx context.Context, file string, recentBytes int64) ([]segment, error) {
	newest, err := r.rollouts.OpenRecent(ctx, r.home.Path(file), recentBytes)
	if err != nil {
		return nil, err
	}
	segments := []segment{{file: newest, end: math.MaxInt64}}
	if _, partial := newest.Partial(); partial {
		return segments, nil
	}
	links, err := r.home.Lineage(ctx, file, rollout.Header{Base: newest.Base()})
	if err != nil {
		closeSegments(segments)
		return nil, err
	}
	for _, link := range links[1:] {
		if link.File == "" {
			break
		}
		ancestor, err := r.rollouts.Open(ctx, r.home.Path(link.File))
		if err != nil {
			closeSegments(segments)
			return nil, err
		}
		if !ancestor.Paginated() { // it has no ordinals to be cut at
			ancestor.Close()
			break
		}
		segments = append(segments, segment{file: ancestor, end: link.Upper})
	}
	slices.Reverse(segments)
	return segments, nil
}

func closeSegments(segments []segment) {
	for _, s := range segments {
		s.file.Close()
	}
}

// join returns the turns of all segments in order, and those that start in none. A
// fork in the middle of a turn has that turn in two segments: it gets the items of
// both, and its place and status from the newer.
func join(segments []segment) (turns, unstarted []*rollout.Turn) {
	if len(segments) == 1 {
		return segments[0].file.Turns(), segments[0].file.Unstarted()
	}
	byID := map[string]*rollout.Turn{}
	add := func(turn rollout.Turn, end int64) {
		items := rollout.WithoutLateResults(itemsBetween(turn.Items, 0, end), end)
		if turn.Ordinal >= end {
			turn = rollout.Turn{ID: turn.ID} // a review's items come before its start
		}
		if earlier := byID[turn.ID]; earlier != nil {
			items = rollout.JoinItems(earlier.Items, items)
			if !started(&turn) {
				turn = *earlier
			}
		}
		turn.Items = items
		byID[turn.ID] = &turn
	}
	for _, s := range segments {
		for _, turn := range slices.Concat(s.file.Turns(), s.file.Unstarted()) {
			add(*turn, s.end)
		}
	}
	for _, turn := range byID {
		if started(turn) {
			turns = append(turns, turn)
		} else {
			unstarted = append(unstarted, turn)
		}
	}
	slices.SortFunc(turns, func(a, b *rollout.Turn) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	return turns, unstarted
}

func started(turn *rollout.Turn) bool { return turn.Status != "" }

// itemsBetween returns the items with ordinals from start up to, and not including, end.
func itemsBetween(items []rollout.Item, start, end int64) []rollout.Item {
	items = items[countBefore(items, start):]
	return items[:countBefore(items, end)]
}

func countBefore(items []rollout.Item, ordinal int64) int {
	return sort.Search(len(items), func(i int) bool { return items[i].Ordinal >= ordinal })
}
