package rollout

import (
	"context"
	"errors"
	"io"
	"slices"
	"sort"
	"strconv"
	"sync"
	"sync/atomic"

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
	// shortenedSize is how many bytes a record is shortened to at most.
	shortenedSize = 4 << 20
)

// A snapshot is an index as it was when it had read one version of a file.
type snapshot struct {
	paginated      bool
	version        version
	turns, rowless []*turn

	indexIDs sync.Once
	byID     map[string]*turn

	// windows holds records of a compressed file: Codex's own, and added ones.
	windows [2]atomic.Pointer[window]
}

// A History is the turns of one rollout as they were when it was opened. It is
// for one goroutine, and keeps the file open until it is closed.
type History struct {
	*snapshot
	cache *Cache
	file  *lines.File
	text  *lines.Text
}

// A Ref stands for an item that has not been read.
type Ref struct {
	// Ordinal is the item's.
	Ordinal int64
	// Size is the length of its records in bytes, which the item's is normally near.
	Size int64
	// Message says that it is a userMessage or an agentMessage.
	Message bool

	slot *slot
}

// Close closes the file.
func (h *History) Close() error {
	if h.text != nil {
		h.text.Close()
	}
	return h.file.Close()
}

// Paginated reports whether the file's header gives that history mode. The turns
// and items are then those that this one file puts in the history database.
func (h *History) Paginated() bool { return h.paginated }

// Len returns the number of turns.
func (h *History) Len() int { return len(h.turns) }

// Turn returns the turn at position i, counting from the oldest.
func (h *History) Turn(i int) Turn { return h.turns[i].Turn }

// Search returns the position of the first turn whose ordinal is at least the
// given one, or Len if there is none.
func (h *History) Search(ordinal int64) int {
	return sort.Search(len(h.turns), func(i int) bool { return h.turns[i].Ordinal >= ordinal })
}

// Refs returns the items of the turn at position i, oldest first.
func (h *History) Refs(i int, view View) []Ref { return h.turns[i].refs(view) }

// RefsOf returns the items that a paginated rollout has for a turn, oldest first,
// even if the turn itself began in the rollout that this one continues.
func (h *History) RefsOf(turnID string) []Ref {
	h.indexIDs.Do(func() {
		h.byID = make(map[string]*turn, len(h.turns))
		for _, t := range slices.Concat(h.rowless, h.turns) {
			h.byID[t.ID] = t
		}
	})
	if t := h.byID[turnID]; t != nil {
		return t.refs(Codex)
	}
	return nil
}

func (t *turn) refs(view View) []Ref {
	refs := make([]Ref, 0, len(t.slots))
	for i := range t.slots {
		if s := &t.slots[i]; s.state == shown || s.state == added && view == Transcript {
			ref := Ref{Ordinal: s.ordinal, Message: s.message, slot: s}
			for p := s.last; p != nil; p = p.earlier {
				ref.Size += p.Size
			}
			refs = append(refs, ref)
		}
	}
	return refs
}

// Item reads an item of this History.
func (h *History) Item(ctx context.Context, ref Ref) (Item, error) {
	s := ref.slot
	spans := s.appendSpans(nil)
	slices.Reverse(spans)
	budget := int64(maxItemSize)
	if ref.Size > maxItemSize {
		budget = min(maxItemSize/int64(len(spans)), shortenedSize)
	}

	records := make([]record.Record, 0, len(spans))
	for _, span := range spans {
		line, shortened, err := h.record(ctx, span, budget, s.state == added)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return Item{}, ErrChanged
		} else if err != nil {
			return Item{}, err
		}
		if r := new(record.Parser).Parse(line, shortened); r.Kind != record.Other {
			records = append(records, r)
		} else if h.version.compare(h.file) == replaced {
			return Item{}, ErrChanged
		}
	}

	var built rawjson.Value
	switch {
	case len(records) == 0: // the damage is in a part that indexing passed over
		built = item.Damaged(s.id())
	case s.state == added:
		built = item.Added(s.id(), records)
	default:
		built = item.Build(s.id(), records)
	}
	return Item{ID: built.Get("id").Text(), Type: built.Get("type").Text(), Ordinal: s.ordinal, JSON: jsontext.Value(built)}, nil
}

// id returns the id that the item has unless its records give it one.
func (s *slot) id() string {
	switch {
	case s.number > 0:
		return numberedID(s.number)
	case s.state == added:
		return "added-" + strconv.FormatInt(s.ordinal, 10)
	default:
		return "record-" + strconv.FormatInt(s.ordinal, 10)
	}
}

// appendSpans appends where the item's records lie, newest first.
func (s *slot) appendSpans(spans []lines.Span) []lines.Span {
	for p := s.last; p != nil; p = p.earlier {
		spans = append(spans, p.Span)
	}
	return spans
}

// record returns the line at span, shortened if it is over budget bytes.
func (h *History) record(ctx context.Context, span lines.Span, budget int64, added bool) (line []byte, shortened bool, err error) {
	if h.text == nil {
		h.text = h.file.Text(ctx)
	}
	h.text.SetContext(ctx)
	if !h.file.Compressed {
		return readRecord(h.text, span, budget)
	}
	keep := span.Size <= min(budget, maxKeptRecord)
	if keep {
		if line = h.windowOf(added).Load().find(span.Offset); line != nil {
			return line, false, ctx.Err()
		}
	}
	err = h.cache.inTurn(ctx, h.file.Info.Size(), func() (err error) {
		if keep {
			line, err = h.moveWindow(span, added)
		} else {
			line, shortened, err = readRecord(h.text, span, budget)
		}
		return err
	})
	return line, shortened, err
}

// readRecord reads the line at span. One over budget bytes is shortened as it is read.
func readRecord(text *lines.Text, span lines.Span, budget int64) (line []byte, shortened bool, err error) {
	if err := text.SkipTo(span.Offset); err != nil {
		return nil, false, err
	}
	if span.Size <= budget {
		line = make([]byte, span.Size)
		_, err = io.ReadFull(text, line)
		return line, false, err
	}
	cut := rawjson.NewStream(int(budget))
	_, err = io.CopyN(cut, text, span.Size)
	return cut.Value(), int64(len(cut.Value())) < span.Size, err
}
