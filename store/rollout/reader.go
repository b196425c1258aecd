package rollout

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/item"
	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
)

const (
	// maxItemSize is how many bytes of records an item may have and stay whole. No
	// larger one would fit in a page.
	maxItemSize = 20 << 20
	// largeItemSize is how many bytes of records make an item large enough to matter to
	// the size of the process.
	largeItemSize = 8 << 20
	// shortenedSize is how many bytes a record is shortened to at most.
	shortenedSize = 4 << 20
)

// A Reader has the turns of one rollout as they were when it was opened. It is
// for one goroutine, and keeps the file open until it is closed.
type Reader struct {
	snapshot *snapshot
	file     *lines.File
	text     *lines.Text
}

// Close closes the file.
func (r *Reader) Close() error {
	r.text.Close()
	return r.file.Close()
}

// Paginated reports whether the file has that history mode.
func (r *Reader) Paginated() bool { return r.snapshot.paginated }

// Base returns the rollout that this one continues, or nil.
func (r *Reader) Base() *Base { return r.snapshot.base }

// Turns returns the turns, oldest first. They are shared, and must not be changed.
func (r *Reader) Turns() []*Turn { return r.snapshot.turns }

// Partial reports whether older turns were left out, and how many bytes at the end
// of the file were read.
func (r *Reader) Partial() (recentBytes int64, partial bool) {
	return r.snapshot.source.size - r.snapshot.start, r.snapshot.start > 0
}

// Unstarted returns the turns that have items here but no place in Turns. Such a turn
// began in the rollout that this one continues or in the part that was left out, or
// is a review that still runs.
func (r *Reader) Unstarted() []*Turn { return r.snapshot.unstarted }

// Read returns an item of this file as the app server gives it, except that null
// fields may be left out. If it would not fit in a page, its long strings are cut
// and marked.
func (r *Reader) Read(ctx context.Context, it Item) (jsontext.Value, error) {
	records, err := r.readRecords(ctx, it)
	if err != nil {
		return nil, err
	}
	var built rawjson.Value
	switch {
	case len(records) == 0: // the index read only the beginning of a long, damaged line
		built = item.Damaged(it.defaultID())
	case it.IsCodexItem():
		built = item.Build(it.defaultID(), records)
	case it.typed:
		built = item.Typed(it.defaultID(), records)
	default:
		built = item.Added(it.defaultID(), records)
	}
	return jsontext.Value(built), ctx.Err()
}

// readRecords returns an item's records, oldest first.
func (r *Reader) readRecords(ctx context.Context, it Item) ([]record.Record, error) {
	r.text.SetContext(ctx)
	spans := it.appendSpans(nil)
	budget := int64(maxItemSize)
	if it.brief {
		budget = largeItemSize
	}
	if size := it.Size(); size > budget {
		budget = min(budget/int64(len(spans)), shortenedSize)
	} else if size > largeItemSize {
		// The last such item may not have been collected yet. With its line and its copy
		// still counted, a run of them would take three times the memory.
		runtime.GC()
	}

	records := make([]record.Record, 0, len(spans))
	for _, span := range slices.Backward(spans) {
		line, err := r.readLine(span, budget, it.Listed())
		if err != nil {
			return nil, changedIfShort(err)
		}
		parsed := new(record.Parser).Parse(line)
		if parsed.Kind != record.Other {
			records = append(records, parsed)
		} else if !r.snapshot.source.isPrefixOf(r.file) {
			return nil, ErrChanged
		}
	}
	return records, nil
}

func (r *Reader) readLine(span lines.Span, budget int64, isListed bool) ([]byte, error) {
	if r.file.Compressed && span.Size <= min(budget, maxCachedRecord) {
		return r.readCached(span, isListed)
	}
	return readSpan(r.text, span, budget)
}

// readSpan reads the line at span. One over budget bytes is shortened as it is read.
func readSpan(text *lines.Text, span lines.Span, budget int64) ([]byte, error) {
	if err := text.SkipTo(span.Offset); err != nil {
		return nil, err
	}
	if span.Size <= budget {
		line := make([]byte, span.Size)
		_, err := io.ReadFull(text, line)
		return line, err
	}
	shortened := rawjson.NewStream(int(budget))
	_, err := io.CopyN(shortened, text, span.Size)
	return shortened.Value(), err
}

// changedIfShort takes a file that ends before an indexed record to have been rewritten.
func changedIfShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrChanged
	}
	return err
}
