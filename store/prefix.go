package store

import (
	"context"
	"slices"
	"strings"

	"codex-node/store/sqlite"
)

// WithPrefix returns up to n listed threads whose id starts with prefix. The
// highest id comes first, which is the thread created last.
func (l *List) WithPrefix(ctx context.Context, prefix string, n int) ([]Thread, error) {
	threads, err := l.rowsWithPrefix(ctx, prefix, n)
	if err != nil {
		return nil, err
	}
	strays, err := l.withoutRows(ctx, slices.DeleteFunc(slices.Clone(l.strays), func(t *Thread) bool {
		return !strings.HasPrefix(t.ID, prefix)
	}))
	for _, stray := range strays {
		if l.Shows(ctx, stray.Ref) {
			threads = append(threads, *l.completeStray(stray))
		}
	}
	slices.SortFunc(threads, func(a, b Thread) int { return strings.Compare(b.ID, a.ID) })
	return threads[:min(n, len(threads))], err
}

func (l *List) rowsWithPrefix(ctx context.Context, prefix string, n int) (threads []Thread, err error) {
	below := prefix + "\xff" // no text has that byte
	for more := l.state.Ready; more && len(threads) < n && err == nil; {
		var batch []Thread
		limit, count := min(n, MaxBatch), 0
		err = l.home.state.Query(ctx, func(r sqlite.Row) {
			var t Thread
			if l.fill(&t, r) {
				batch = append(batch, t.clipped())
			}
			below, count = t.ID, count+1
		}, newThreadQueries(l.state).idRange, prefix, below, int64(limit))
		more = count == limit
		threads = append(threads, slices.DeleteFunc(batch, func(t Thread) bool { return !l.Shows(ctx, t.Ref) })...)
	}
	return threads, err
}
