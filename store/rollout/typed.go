package rollout

import (
	"context"
	"time"

	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
)

// The stretches at the end of a rollout that TypedSince searches, first and at most.
const (
	firstTypedSearch = 64 << 10
	maxTypedSearch   = 64 << 20
)

// TypedSince returns the start of a turn that a person began in one of Codex's windows
// after a time. Codex starts other turns by itself: for a goal, for a queued message,
// and after its daemon's restart. A rollout that cannot be read has no such turn.
func TypedSince(ctx context.Context, path string, since time.Time) (typedAt time.Time, found bool) {
	file, err := lines.Open(path)
	if err != nil {
		return time.Time{}, false
	}
	defer file.Close()
	if file.Compressed {
		return time.Time{}, false // Codex decompresses a rollout before it writes to it
	}
	isStart := func(kind record.Kind) bool { return kind == record.TurnStarted }
	reachedSince := false
	visit := func(r record.Record) bool {
		if !r.Time().After(since) {
			reachedSince = true
		} else if r.Get("turn_attribution").Get("turn_trigger").Is("user") {
			typedAt, found = r.Time(), true
		}
		return true
	}
	limit := file.Info.Size()
	for length := int64(firstTypedSearch); !found && !reachedSince; length *= 4 {
		from := max(file.Info.Size()-length, 0)
		err := eachRecord(ctx, file, from, limit, isStart, visit)
		if err != nil || from == 0 || length >= maxTypedSearch {
			break
		}
		limit = from
	}
	return typedAt, found
}
