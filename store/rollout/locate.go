package rollout

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/item"
	"codex-node/store/rollout/internal/lines"
	"codex-node/store/rollout/internal/record"
)

// An Item can be saved, and read by another process with no pass over the file. That
// is how a search goes straight to the few records that its index names.

// End returns the offset just past the item's last record.
func (it Item) End() int64 {
	end := it.first.End()
	for r := it.later; r != nil; r = r.previous {
		end = max(end, r.span.End())
	}
	return end
}

// Save appends all that [ReadEach] needs of the item. It holds none of its text.
func (it Item) Save(saved []byte) []byte {
	var few [4]lines.Span
	spans := it.appendSpans(few[:0])
	if it.hasCodexRecord() { // spans then has no other record
		it.state = listed
	}
	var typed int64
	if it.typed {
		typed = 1
	}
	for _, n := range [...]int64{it.Ordinal, int64(it.number), int64(it.kind), int64(it.state), typed, int64(len(spans))} {
		saved = binary.AppendUvarint(saved, uint64(n))
	}
	for _, span := range slices.Backward(spans) {
		saved = binary.AppendUvarint(saved, uint64(span.Offset))
		saved = binary.AppendUvarint(saved, uint64(span.Size))
	}
	return saved
}

// LoadItem reads what [Item.Save] wrote.
func LoadItem(saved io.ByteReader) (Item, error) {
	var err error
	next := func() int64 {
		n, readErr := binary.ReadUvarint(saved)
		err = cmp.Or(err, readErr)
		return int64(n)
	}
	nextSpan := func() lines.Span {
		span := lines.Span{Offset: next(), Size: next()}
		if min(span.Offset, span.Size, span.End()) < 0 {
			err = errors.New("a saved item lies outside any file")
		}
		return span
	}
	it := Item{Ordinal: next(), number: int32(next()), kind: record.Kind(next()), state: itemState(next()), typed: next() == 1}
	count := next()
	it.first = nextSpan()
	for ; count > 1 && err == nil; count-- {
		it.later = &laterRecord{span: nextSpan(), previous: it.later}
	}
	return it, err
}

// ErrorItem returns the turn's Error, which must be set, as an item for [ReadEach].
// That gives it the type "error", and the id of the turn's ending in a transcript.
func (t *Turn) ErrorItem() Item {
	return Item{Ordinal: t.Ordinal, first: t.ErrorRecord, kind: record.TurnComplete}
}

// ReadEach visits items of the rollout at path, with the content that [Reader.Read]
// would give, until visit returns false. If they are in the order of [Item.End], a
// compressed file is unpacked only once.
func ReadEach(ctx context.Context, path string, items []Item, visit func(Item, jsontext.Value) bool) error {
	file, err := lines.Open(path)
	if err != nil {
		return err
	}
	r := &Reader{snapshot: &snapshot{source: sourceOfFile(file)}, file: file, text: file.Text(ctx)}
	defer r.Close()
	ahead := readAhead{text: file.Text(ctx)}
	defer ahead.text.Close()
	if file.Compressed {
		ahead.plan(items)
	}
	for _, it := range items {
		if file.Compressed {
			records, err := ahead.recordsOf(it)
			if err != nil {
				return changedIfShort(err)
			}
			r.snapshot.cached.listed.Store(&records)
			r.snapshot.cached.added.Store(&records)
		}
		read := r.Read
		if it.kind == record.TurnComplete {
			read = r.readTurnError
		}
		content, err := read(ctx, it)
		if err != nil {
			return err
		}
		if !visit(it, content) {
			break
		}
	}
	return nil
}

func (r *Reader) readTurnError(ctx context.Context, it Item) (jsontext.Value, error) {
	line, err := r.readLine(it.first, shortenedSize, it.Listed())
	if err != nil {
		return nil, changedIfShort(err)
	}
	ending := new(record.Parser).Parse(line)
	built := rawjson.Typed("error").Text("id", ending.Get("turn_id").Text()+":end").Raw("error", item.TurnError(ending.Get("error")))
	return jsontext.Value(built.Value()), ctx.Err()
}

// readAhead reads the records of many items in the order of the file. The records of
// calls that ran side by side alternate, so each is held until its item is asked for.
type readAhead struct {
	text *lines.Text
	// unread is in the file's order, and has no record that is too long to cache.
	unread []lines.Span
	held   map[int64][]byte // by offset
}

func (a *readAhead) plan(items []Item) {
	for _, it := range items {
		a.unread = it.appendSpans(a.unread)
	}
	a.unread = sortedCacheable(a.unread)
	a.held = map[int64][]byte{}
}

// recordsOf returns an item's records in the file's order.
func (a *readAhead) recordsOf(it Item) ([]cachedRecord, error) {
	spans := it.appendSpans(nil)
	slices.SortFunc(spans, compareSpans)
	var records []cachedRecord
	for _, span := range spans {
		if span.Size > maxCachedRecord {
			continue
		}
		line, err := a.take(span)
		if err != nil {
			return nil, err
		}
		records = append(records, cachedRecord{span.Offset, line})
	}
	return records, nil
}

func (a *readAhead) take(wanted lines.Span) ([]byte, error) {
	for len(a.unread) > 0 && a.unread[0].Offset <= wanted.Offset {
		span := a.unread[0]
		line, err := readSpan(a.text, span, span.Size)
		if err != nil {
			return nil, err
		}
		a.held[span.Offset], a.unread = line, a.unread[1:]
	}
	line, found := a.held[wanted.Offset]
	if !found { // another item has this record too
		return readSpan(a.text, wanted, wanted.Size)
	}
	delete(a.held, wanted.Offset)
	return line, nil
}
