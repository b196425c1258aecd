package rollout

import (
	"context"
	"time"

	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
	"codex-node/store/stamp"
)

const (
	// firstTail is how many bytes at the end of a file are searched first for the
	// start or end of a turn. An ending is normally the last line.
	firstTail = 32 << 10
	// maxTail is how many bytes are searched at most, which takes about 10 ms.
	maxTail = 64 << 20
)

// A Tail is what the end of a rollout says of its newest turn. The zero Tail has
// read nothing yet.
type Tail struct {
	// Unfinished says that the turn has no recorded ending. It may have crashed.
	Unfinished bool
	// StartedAt is when an unfinished turn started. For a turn that has written more
	// than is searched, it is the earliest time at which it is known to have run.
	StartedAt time.Time

	stamp stamp.Stamp
	size  int64
	// lastLine is an offset at or before the last line read, which Codex may not
	// have finished writing.
	lastLine int64
}

// Refresh returns the Tail that the rollout at path has now. It reads backwards from
// the end, and no further than t has read already.
func (t Tail) Refresh(ctx context.Context, path string) (Tail, error) {
	file, err := lines.Open(path)
	if err != nil {
		return Tail{}, err
	}
	defer file.Close()
	if file.Compressed {
		return Tail{}, nil // Codex decompresses a rollout before it writes to it
	}
	now := stamp.From(file.Info)
	if t.stamp.Holds(now) {
		return t, nil
	}
	if !t.stamp.SameFile(now) || file.Info.Size() < t.size {
		t = Tail{}
	}
	t.stamp, t.size = now, file.Info.Size()
	if err := t.searchBackwards(ctx, file); err != nil {
		return Tail{}, err
	}
	return t, nil
}

// searchBackwards searches ever longer stretches for the last record that starts or
// ends a turn, going from the end of the file to what was searched before.
func (t *Tail) searchBackwards(ctx context.Context, file *lines.File) error {
	// The very end is always searched, in case something has copied over the file.
	searched := min(t.lastLine, max(0, t.size-firstTail))
	floor := max(searched, t.size-maxTail)
	for limit, length := t.size, int64(firstTail); limit > floor; length *= 4 {
		from := max(limit-length, floor)
		found, err := t.search(ctx, file, from, limit)
		if found || err != nil {
			return err
		}
		limit = from
	}
	if floor == searched {
		return nil
	}
	// Only a running turn writes more than maxTail without an ending. The first
	// record that was searched gives a time at which it ran.
	isKnown := func(kind record.Kind) bool { return kind != record.Other }
	return eachRecord(ctx, file, floor, t.size, isKnown, func(r record.Record) bool {
		t.Unfinished, t.StartedAt = true, r.Time()
		return false
	})
}

// search notes the last start or end of a turn among the lines that start in a stretch.
func (t *Tail) search(ctx context.Context, file *lines.File, from, limit int64) (found bool, err error) {
	text := file.Text(ctx)
	defer text.Close()
	scanner := text.Scan(from, limit)
	defer scanner.Close()
	for scanner.Next() {
		switch r := parseIf(scanner, boundsTurn); r.Kind {
		case record.Other:
		case record.TurnStarted:
			t.Unfinished, t.StartedAt = true, turnStartTime(r)
			found = true
		default:
			t.Unfinished, t.StartedAt = false, time.Time{}
			found = true
		}
		t.lastLine = max(t.lastLine, scanner.Finish().Offset)
	}
	return found, scanner.Err()
}

func boundsTurn(kind record.Kind) bool {
	return startsOrEnds(kind) || kind == record.RolledBack
}

// turnStartTime prefers the line's own time, which has milliseconds, to the field,
// which has seconds.
func turnStartTime(r record.Record) time.Time {
	if seconds, ok := r.Get("started_at").Int(); ok && seconds > r.Time().Unix() {
		return time.Unix(seconds, 0)
	}
	return r.Time()
}
