package rollout

import (
	"context"
	"slices"
	"time"

	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
	"codex-node/store/stamp"
)

const (
	// firstTail is how many bytes at the end of a file are searched first for the
	// start or end of a turn. An ending is normally the last line.
	firstTail = 8 << 10
	// maxTail is how many bytes are searched at most, which takes about 10 ms.
	maxTail = 64 << 20
)

// A Tail is what the end of a rollout says of its newest turn. The zero Tail has
// read nothing yet. A Tail is a value: reading on returns another.
type Tail struct {
	TurnOutline
	// Unanswered holds the calls of an unfinished turn that have no output, oldest first.
	Unanswered []OpenCall
	// Background holds its commands and scripts that Codex has left running. No record
	// marks a script's end, so a script stays here until the turn is over.
	Background []OpenCall
	// WrittenAt is the time on the last record of an unfinished turn's own. ModifiedAt is
	// the file's time, unless something else was written since.
	WrittenAt, ModifiedAt time.Time

	stamp stamp.Stamp
	size  int64
	// next is the offset of the first line that has not been read whole.
	next int64
}

// Unfinished says that the newest turn has no recorded ending. It may have crashed.
func (t Tail) Unfinished() bool { return t.Status == InProgress }

// Refresh returns the Tail that the rollout at path has now. It reads only the newest
// turn, or what was added since t.
func (t Tail) Refresh(ctx context.Context, path string) (Tail, error) {
	return t.Follow(ctx, path, time.Time{}, nil)
}

// Follow is Refresh that also calls visit, in order, for each start and end of a turn
// that was added since t. If t has read nothing of this file, those are the ones later
// than since, within the last 64 MiB.
func (t Tail) Follow(ctx context.Context, path string, since time.Time, visit func(TurnOutline)) (Tail, error) {
	if t.size > 0 && t.stamp.Holds(stamp.Of(path)) {
		return t, nil
	}
	file, err := lines.Open(path)
	if err != nil {
		return Tail{}, err
	}
	defer file.Close()
	if file.Compressed {
		return Tail{}, nil // Codex compresses only old rollouts, and decompresses one before it writes to it
	}
	now, size := stamp.From(file.Info), file.Info.Size()
	continues := t.stamp.SameFile(now) && size >= t.size
	reader := tailReader{Tail: t, file: file, visit: visit}
	reader.Unanswered, reader.Background = slices.Clone(t.Unanswered), slices.Clone(t.Background)
	if !continues || size-t.size > maxTail {
		reader.Tail, reader.since = Tail{}, since
		if err := reader.seek(ctx); err != nil {
			return Tail{}, err
		}
	}
	reader.stamp, reader.size = now, size
	if err := reader.readOn(ctx); err != nil {
		return Tail{}, err
	}
	return reader.Tail, nil
}

// tailReader brings a Tail up to date.
type tailReader struct {
	Tail
	file   *lines.File
	parser record.Parser
	head   []byte            // the beginning of the current line
	visit  func(TurnOutline) // may be nil
	since  time.Time
}

// seek finds where to read from: the last start or end of a turn that is not to be
// visited. It searches ever longer stretches, going back from the end of the file.
func (t *tailReader) seek(ctx context.Context) error {
	size := t.file.Info.Size()
	floor := max(0, size-maxTail)
	sawTurn := false
	for limit, length := size, int64(firstTail); limit > floor; length *= 4 {
		from := max(limit-length, floor)
		found := false
		err := t.scan(ctx, from, limit, func(scanner *lines.Scanner) {
			r := parseIf(scanner, boundsTurn)
			if r.Kind == record.Other {
				return
			}
			sawTurn = true
			if t.visit == nil || !r.Time().After(t.since) {
				t.next, found = scanner.Offset(), true
			}
		})
		if found || err != nil {
			return err
		}
		limit = from
	}
	t.next = floor
	if floor == 0 || sawTurn {
		return nil
	}
	// Only a running turn writes more than maxTail without an ending. The first
	// record that was searched gives a time at which it ran.
	isKnown := func(kind record.Kind) bool { return kind != record.Other }
	t.next = size - firstTail
	return eachRecord(ctx, t.file, floor, size, isKnown, func(r record.Record) bool {
		t.TurnOutline = TurnOutline{Status: InProgress, StartedAt: r.Time()}
		t.WrittenAt = r.Time()
		return false
	})
}

// readOn reads to the end of the file, and then the calls that are still open.
func (t *tailReader) readOn(ctx context.Context) error {
	if err := t.scan(ctx, t.next, t.size, t.readLine); err != nil {
		return err
	}
	if !t.ModifiedAt.IsZero() {
		t.ModifiedAt = t.file.Info.ModTime()
	}
	for _, calls := range [][]OpenCall{t.Unanswered, t.Background} {
		for i := range calls {
			if err := calls[i].load(ctx, t.file); err != nil {
				return err
			}
		}
	}
	return nil
}

// readLine takes in the scanner's line, unless Codex is still writing it.
func (t *tailReader) readLine(scanner *lines.Scanner) {
	kind, head := peek(scanner)
	t.head = append(t.head[:0], head[:min(len(head), skimSize)]...)
	if boundsTurn(kind) {
		if r := parseIf(scanner, boundsTurn); r.Kind != record.Other {
			t.setTurn(outlineAfter(r))
			t.next = scanner.Finish().End() // a record that parses is whole, even without its line feed
			return
		}
	}
	callID := t.callID(kind, scanner)
	span := scanner.Finish()
	if !scanner.Ended() {
		t.next = span.Offset
		return
	}
	t.next = span.End()
	if t.Unfinished() {
		t.noteWork(t.parser.Skim(kind, t.head), callID, span.Offset)
	}
}

func (t *tailReader) setTurn(turn TurnOutline) {
	t.TurnOutline, t.Unanswered, t.Background = turn, nil, nil
	t.WrittenAt, t.ModifiedAt = turn.StartedAt, t.file.Info.ModTime()
	if t.visit != nil && turn.Status != "" && turn.At().After(t.since) {
		t.visit(turn)
	}
}

// scan calls each for the lines that start in a stretch of the file.
func (t *tailReader) scan(ctx context.Context, from, limit int64, each func(*lines.Scanner)) error {
	text := t.file.Text(ctx)
	defer text.Close()
	scanner := text.Scan(from, limit)
	defer scanner.Close()
	for scanner.Next() {
		each(scanner)
	}
	return scanner.Err()
}

func boundsTurn(kind record.Kind) bool {
	return startsOrEnds(kind) || kind == record.RolledBack
}
