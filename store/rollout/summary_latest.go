package rollout

import (
	"cmp"
	"context"
	"time"

	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
)

const (
	// firstLatestSearch is how many bytes at the end of a file are searched first for
	// the start of its latest turn, and maxLatestSearch how many at most.
	firstLatestSearch = 64 << 10
	maxLatestSearch   = 64 << 20
	// maxCompressedSearch is how many bytes of a compressed file's text are searched,
	// from the beginning, as there is no other way in. That takes about half a second.
	maxCompressedSearch = 512 << 20
)

// Latest is what a thread list needs of a rollout's end. It comes from the records,
// since the file's own time changes when it is copied. What they do not say is zero.
type Latest struct {
	// TurnStart is when the latest turn started. For a turn that has written more than
	// is searched, it is the earliest time at which it is known to have run.
	TurnStart time.Time
	// LastRecord is when the last record was written.
	LastRecord time.Time
	Model      string
}

// ReadLatest reads the rollout at path from its end back to the start of a turn.
func ReadLatest(ctx context.Context, path string) (Latest, error) {
	file, err := lines.Open(path)
	if err != nil {
		return Latest{}, err
	}
	defer file.Close()
	if file.Compressed {
		all, err := readStretch(ctx, file, 0, maxCompressedSearch)
		all.TurnStart = cmp.Or(all.TurnStart, all.lastMessage)
		return all.Latest, err
	}
	var latest Latest
	endsTurn := false
	size := file.Info.Size()
	for limit, length := size, int64(firstLatestSearch); limit > 0 && latest.TurnStart.IsZero(); length *= 4 {
		from := max(size-length, 0)
		s, err := readStretch(ctx, file, from, limit)
		if err != nil {
			return Latest{}, err
		}
		// In old files a message starts a turn. Where turns have an end, it may only steer one.
		endsTurn = endsTurn || s.endsTurn
		if !endsTurn || from == 0 {
			s.TurnStart = cmp.Or(s.TurnStart, s.lastMessage)
		}
		latest = Latest{s.TurnStart, cmp.Or(latest.LastRecord, s.LastRecord), cmp.Or(latest.Model, s.Model)}
		if from > 0 && length >= maxLatestSearch {
			latest.TurnStart = cmp.Or(s.TurnStart, s.firstRecord, latest.LastRecord)
			break
		}
		limit = from
	}
	return latest, nil
}

// A stretch is what the lines that begin in one range of a file say.
type stretch struct {
	Latest
	firstRecord, lastMessage time.Time
	endsTurn                 bool
}

func readStretch(ctx context.Context, file *lines.File, from, limit int64) (stretch, error) {
	text := file.Text(ctx)
	defer text.Close()
	scanner := text.Scan(from, limit)
	defer scanner.Close()
	var s stretch
	for scanner.Next() {
		// Only the beginning of a line is looked at, which is most of the speed.
		kind, head := peek(scanner)
		line := rawjson.Value(head)
		written, err := time.Parse(time.RFC3339, line.Get("timestamp").Text())
		if err != nil {
			continue
		}
		s.firstRecord, s.LastRecord = cmp.Or(s.firstRecord, written), written
		switch {
		case kind == record.TurnStarted:
			s.TurnStart = written
		case kind == record.TurnComplete:
			s.endsTurn = true
		case kind == record.UserMessage:
			s.lastMessage = written
		case line.Get("type").Is("turn_context"):
			s.Model = cmp.Or(line.From("payload").Get("model").Text(), s.Model)
		}
	}
	return s, scanner.Err()
}
