package rollout

import (
	"context"
	"math"
	"runtime"
	"sync"

	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
)

const (
	// batchSize is how many bytes of text are scanned between updates of an index:
	// about a millisecond's work.
	batchSize = 8 << 20
	// maxScanners is how many batches are scanned at once. Beyond that, the
	// bandwidth of memory sets the pace.
	maxScanners = 4
)

var infoPool = sync.Pool{New: func() any { return new([]recordInfo) }}

// A batch is what the index needs of a run of lines.
type batch struct {
	records []recordInfo
	// lines counts those that end in a line feed, and end is where the last of them ends.
	lines, end int64
	// last is a line that ends the file without a line feed.
	last recordInfo
	err  error
	// panicked is what the goroutine that scanned the batch panicked with.
	panicked any
}

// extend reads the file from where the index stands to its end.
func (x *index) extend(ctx context.Context, file *lines.File, keepRecent bool) error {
	x.snapshot, x.source = nil, sourceOfFile(file)
	var (
		recent recentRecords
		err    error
	)
	switch {
	case file.Compressed && keepRecent:
		err = x.scanStream(ctx, file, &recent)
	case file.Compressed:
		err = x.scanStream(ctx, file, nil)
	default:
		err = x.scanRanges(ctx, file)
	}
	if err != nil {
		return err
	}
	x.takeSnapshot()
	if file.Compressed {
		x.memory += min(x.offset, 2*recordCacheSize)
		recent.storeIn(&x.snapshot.cached)
	}
	return nil
}

// scanStream reads a compressed file, which can only be done in order.
func (x *index) scanStream(ctx context.Context, file *lines.File, recent *recentRecords) error {
	text := file.Text(ctx)
	defer text.Close()
	scanner := text.Scan(x.offset, math.MaxInt64)
	defer scanner.Close()
	for {
		until := x.offset + batchSize
		b := scanBatch(scanner, until, x.paginated, recent)
		if err := x.apply(ctx, file, b); err != nil || b.end < until {
			return err
		}
	}
}

// scanRanges reads a plain file in batches, several at once, and applies them in order.
func (x *index) scanRanges(ctx context.Context, file *lines.File) error {
	scanRange := func(from int64) batch {
		text := file.Text(ctx)
		defer text.Close()
		scanner := text.Scan(from, from+batchSize)
		defer scanner.Close()
		return scanBatch(scanner, math.MaxInt64, x.paginated, nil)
	}
	next, size := x.offset, file.Info.Size()
	if size-next <= batchSize {
		return x.apply(ctx, file, scanRange(next))
	}

	var running []chan batch
	defer func() {
		for _, result := range running {
			<-result
		}
	}()
	for next < size || len(running) > 0 {
		// One more than there are processors keeps them busy while a batch is applied.
		for next < size && len(running) <= min(runtime.GOMAXPROCS(0), maxScanners) {
			result := make(chan batch, 1)
			running = append(running, result)
			go func(from int64) {
				var b batch
				defer func() {
					b.panicked = recover()
					result <- b
				}()
				b = scanRange(from)
			}(next)
			next += batchSize
		}
		b := <-running[0]
		running = running[1:]
		if b.panicked != nil {
			panic(b.panicked) // here it fails one request, and not the process
		}
		if err := x.apply(ctx, file, b); err != nil {
			return err
		}
	}
	return nil
}

// scanBatch reads lines until the scanner ends or one reaches the offset until.
// The records that matter go to recent, unless that is nil.
func scanBatch(scanner *lines.Scanner, until int64, paginated bool, recent *recentRecords) batch {
	b := batch{records: (*infoPool.Get().(*[]recordInfo))[:0]}
	var parser record.Parser
	for b.end < until && scanner.Next() {
		info, skimmed := readInfo(scanner, &parser, paginated)
		if recent != nil && info.kind != record.Other && info.kind != record.Compacted {
			recent.add(scanner, info.added)
		}
		info.span, info.line = scanner.Finish(), b.lines
		if skimmed && !scanner.Closed() {
			info.kind = record.Other
		}
		if !scanner.Ended() {
			b.last = info
			break
		}
		b.lines, b.end = b.lines+1, info.span.End()
		if info.kind != record.Other {
			b.records = append(b.records, info)
		}
	}
	b.err = scanner.Err()
	return b
}

// apply indexes the batch that follows what has been read, whole or not at all.
func (x *index) apply(ctx context.Context, file *lines.File, b batch) error {
	if b.err != nil {
		return b.err
	}
	if b.lines > 0 {
		x.unterminated = false
	}
	if b.last.kind != record.Other {
		// It counts if it is complete. Until then it is read again each time.
		text := file.Text(ctx)
		defer text.Close()
		line, err := readSpan(text, b.last.span, shortenedSize)
		if err != nil {
			return err
		}
		if new(record.Parser).Parse(line).Kind != record.Other {
			b.records = append(b.records, b.last)
			b.lines, b.end = b.lines+1, b.last.span.End()
			x.unterminated = true
		}
	}
	for i := range b.records {
		info := &b.records[i]
		if info.bare && !x.bare {
			continue
		}
		info.line += x.line
		info.traits.Repeat = x.review.isRepeat(info)
		if x.paginated {
			x.applyPaginated(info)
		} else {
			x.applyLegacy(info)
		}
		if info.added || info.reasoning {
			x.calls.sinceReasoning = info.added
		}
		if info.reviewed {
			x.edit(x.current).Reviewed = true
		}
	}
	clear(b.records)
	infoPool.Put(&b.records)
	x.line, x.offset = x.line+b.lines, max(x.offset, b.end)
	if x.memory > maxIndexMemory {
		return ErrTooLarge
	}
	return nil
}

// eachRecord visits the records of wanted kinds that begin within a range of the
// file, until visit returns false.
func eachRecord(ctx context.Context, file *lines.File, from, limit int64, wanted func(record.Kind) bool, visit func(record.Record) bool) error {
	text := file.Text(ctx)
	defer text.Close()
	scanner := text.Scan(from, limit)
	defer scanner.Close()
	for scanner.Next() {
		if r := parseIf(scanner, wanted); r.Kind != record.Other && !visit(r) {
			return nil
		}
	}
	return scanner.Err()
}

// parseIf returns the scanner's current record if it is valid and of a wanted kind.
func parseIf(scanner *lines.Scanner, wanted func(record.Kind) bool) record.Record {
	if kind, _ := peek(scanner); !wanted(kind) {
		return record.Record{}
	}
	line, _ := scanner.Line()
	if r := new(record.Parser).Parse(line); wanted(r.Kind) {
		return r
	}
	return record.Record{}
}
