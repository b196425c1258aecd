package rollout

import (
	"context"
	"time"

	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
)

const (
	// firstTail is how many bytes at the end of a file are searched first for the
	// start or end of a turn. An ending is normally the last line.
	firstTail = 32 << 10
	// maxTail is how many bytes are searched at most, which takes about 10 ms.
	maxTail = 64 << 20
	// maxActivities is how many files' results are remembered: more than a person
	// has threads open.
	maxActivities = 256
)

// An Activity is the state of a rollout's newest turn.
type Activity struct {
	// Unfinished says that the turn has no recorded ending. It may have crashed.
	Unfinished bool
	// StartedAt is when an unfinished turn started. For a turn that has written more
	// than is searched, it is the earliest time at which it is known to have run.
	StartedAt time.Time
}

// A knownActivity is a file's Activity as of one version of it.
type knownActivity struct {
	Activity
	version version
	// resume is an offset at or before the last line of that version, which may
	// have been unfinished.
	resume int64
}

// Activity tells whether the newest turn of the rollout at path is unfinished. It
// reads backwards from the end, and on later calls only what was appended.
func (c *Cache) Activity(ctx context.Context, path string) (Activity, error) {
	file, err := lines.Open(path)
	if err != nil {
		return Activity{}, err
	}
	defer file.Close()
	if file.Compressed {
		return Activity{}, nil // Codex decompresses a rollout before it writes to it
	}

	c.mu.Lock()
	known := c.activities[path]
	c.mu.Unlock()
	switch known.version.compare(file) {
	case same:
		return known.Activity, nil
	case replaced:
		known = knownActivity{}
	case grown:
	}
	known.version = versionOf(file)
	if err := known.update(ctx, file); err != nil {
		return Activity{}, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.activities) >= maxActivities {
		clear(c.activities)
	}
	c.activities[path] = known
	return known.Activity, nil
}

// update searches ever longer stretches, going back from the end of the file to
// what was searched before, for the last record that starts or ends a turn.
func (k *knownActivity) update(ctx context.Context, file *lines.File) error {
	size, searched := file.Info.Size(), k.resume
	floor := max(searched, size-maxTail)
	for limit, length := size, int64(firstTail); limit > floor; length *= 4 {
		from := max(limit-length, floor)
		if found, err := k.search(ctx, file, from, limit); found || err != nil {
			return err
		}
		limit = from
	}
	if floor == searched {
		return nil
	}
	// Only a turn writes this much without an ending.
	return eachRecord(ctx, file, floor, size, func(kind record.Kind) bool {
		return kind != record.Other
	}, func(r record.Record) bool {
		k.Activity = Activity{Unfinished: true, StartedAt: r.Time()}
		return false
	})
}

func (k *knownActivity) search(ctx context.Context, file *lines.File, from, limit int64) (found bool, err error) {
	text := file.Text(ctx)
	defer text.Close()
	scanner := text.Scan(from, limit)
	defer scanner.Close()
	for scanner.Next() {
		if r := parseIf(scanner, boundsTurn); r.Kind != record.Other {
			k.Activity, found = activityAfter(r), true
		}
		k.resume = max(k.resume, scanner.Finish().Offset)
	}
	return found, scanner.Err()
}

func boundsTurn(kind record.Kind) bool {
	return startsOrEnds(kind) || kind == record.RolledBack
}

func activityAfter(r record.Record) Activity {
	if r.Kind != record.TurnStarted {
		return Activity{}
	}
	// The line's own time has milliseconds; the field has only seconds.
	started := r.Time()
	if seconds, ok := r.Get("started_at").Int(); ok && seconds > started.Unix() {
		started = time.Unix(seconds, 0)
	}
	return Activity{Unfinished: true, StartedAt: started}
}
