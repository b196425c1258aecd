package rollout

import (
	"cmp"
	"slices"
	"sync/atomic"

	"codex-node/store/rollout/internal/lines"
)

const (
	// windowSize is how many bytes of a compressed file's records are kept of each
	// sort, Codex's own and added ones. To reach any other record means decompressing
	// from the beginning, so each such pass keeps what the next pages will need.
	windowSize = 4 << 20
	// maxKeptRecord is the longest record, in bytes, that is kept.
	maxKeptRecord = windowSize / 2
)

// A window is some records of a compressed file, in order. It never changes.
type window []keptRecord

type keptRecord struct {
	offset int64
	line   []byte
}

func (w *window) find(offset int64) []byte {
	if w == nil {
		return nil
	}
	at, found := slices.BinarySearchFunc(*w, offset, func(r keptRecord, offset int64) int { return cmp.Compare(r.offset, offset) })
	if !found {
		return nil
	}
	return (*w)[at].line
}

func (s *snapshot) windowOf(added bool) *atomic.Pointer[window] {
	if added {
		return &s.windows[1]
	}
	return &s.windows[0]
}

// moveWindow reads the record at wanted and its neighbours of the same sort. Most
// are older ones, since threads are read from the newest turn back.
func (h *History) moveWindow(wanted lines.Span, ofAdded bool) ([]byte, error) {
	spans := h.keepable(ofAdded)
	at, _ := slices.BinarySearchFunc(spans, wanted, compareSpans)
	first, last, size := at, at, wanted.Size
	for ; last+1 < len(spans) && size+spans[last+1].Size <= windowSize/4; last++ {
		size += spans[last+1].Size
	}
	// While reading goes forward, going back for neighbours would cost a whole pass.
	var floor int64
	if wanted.Offset >= h.text.Offset {
		floor = h.text.Offset
	}
	for ; first > 0 && spans[first-1].Offset >= floor && size+spans[first-1].Size <= windowSize; first-- {
		size += spans[first-1].Size
	}

	w := make(window, 0, last+1-first)
	for _, span := range spans[first : last+1] {
		line, _, err := readRecord(h.text, span, span.Size)
		if err != nil {
			return nil, err
		}
		w = append(w, keptRecord{span.Offset, line})
	}
	h.windowOf(ofAdded).Store(&w)
	return w[at-first].line, nil
}

// keepable returns, in order, where the records of one sort lie that a window can hold.
func (s *snapshot) keepable(ofAdded bool) []lines.Span {
	state := shown
	if ofAdded {
		state = added
	}
	var spans []lines.Span
	for _, t := range slices.Concat(s.turns, s.rowless) {
		for i := range t.slots {
			if t.slots[i].state == state {
				spans = t.slots[i].appendSpans(spans)
			}
		}
	}
	spans = slices.DeleteFunc(spans, func(span lines.Span) bool { return span.Size > maxKeptRecord })
	slices.SortFunc(spans, compareSpans)
	return spans
}

func compareSpans(a, b lines.Span) int { return cmp.Compare(a.Offset, b.Offset) }

// recentRecords collects the last records of each sort while a compressed file is
// indexed, so that its first page needs no second pass.
type recentRecords struct {
	own, added halves
}

// halves fill in turn: when the newer is full, the older is emptied and takes its place.
type halves struct {
	older, newer half
}

type half struct {
	text    []byte
	records window
}

// note keeps the scanner's current line.
func (r *recentRecords) note(scanner *lines.Scanner, added bool) {
	line, shortened := scanner.Line()
	if shortened {
		return
	}
	h := &r.own
	if added {
		h = &r.added
	}
	if len(h.newer.text)+len(line) > windowSize/2 {
		h.older, h.newer = h.newer, half{text: h.older.text[:0], records: h.older.records[:0]}
	}
	h.newer.text = append(h.newer.text, line...)
	h.newer.records = append(h.newer.records, keptRecord{scanner.Offset(), h.newer.text[len(h.newer.text)-len(line):]})
}

func (r *recentRecords) keepIn(s *snapshot) {
	s.windowOf(false).Store(r.own.window())
	s.windowOf(true).Store(r.added.window())
}

// window copies the records out, so that the halves' spare room is not kept too.
func (h *halves) window() *window {
	w := slices.Concat(h.older.records, h.newer.records)
	for i := range w {
		w[i].line = slices.Clone(w[i].line)
	}
	return &w
}
