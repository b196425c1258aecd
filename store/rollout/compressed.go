package rollout

import (
	"cmp"
	"slices"
	"sync/atomic"

	"codex-node/store/rollout/internal/lines"
)

// A compressed file cannot be entered in the middle: to go back to a record means
// decompressing from the beginning. So each pass over one, the index's included,
// caches the records that the next pages will need.

const (
	// recordCacheSize is how many bytes of records are cached for listed items, and
	// again for added ones.
	recordCacheSize = 4 << 20
	// maxCachedRecord is the longest record, in bytes, that is cached.
	maxCachedRecord = recordCacheSize / 2
)

// A recordCache keeps added items apart, since their bulk would otherwise crowd out
// the messages for a reader who wants only listed items. Each list is in the file's
// order, and is replaced rather than changed.
type recordCache struct {
	listed, added atomic.Pointer[[]cachedRecord]
}

type cachedRecord struct {
	offset int64
	line   []byte
}

// readCached returns a record of a listed item, or else of an added one.
func (r *Reader) readCached(span lines.Span, isListed bool) ([]byte, error) {
	cache, other := &r.snapshot.cached.listed, &r.snapshot.cached.added
	if !isListed {
		cache, other = other, cache
	}
	// A call shares the records of Codex's item for it, so either list may have them.
	for _, records := range [...][]cachedRecord{*cache.Load(), *other.Load()} {
		if line := findRecord(records, span.Offset); line != nil {
			return line, nil
		}
	}
	var records []cachedRecord
	for _, neighbour := range r.spansAround(span, isListed) {
		line, err := readSpan(r.text, neighbour, neighbour.Size)
		if err != nil {
			return nil, err
		}
		records = append(records, cachedRecord{neighbour.Offset, line})
	}
	cache.Store(&records)
	return findRecord(records, span.Offset), nil
}

func findRecord(records []cachedRecord, offset int64) []byte {
	at, found := slices.BinarySearchFunc(records, offset, func(r cachedRecord, offset int64) int {
		return cmp.Compare(r.offset, offset)
	})
	if !found {
		return nil
	}
	return records[at].line
}

// spansAround returns wanted and as many of its neighbours as can be cached. Most
// are older ones, since threads are read from the newest turn back.
func (r *Reader) spansAround(wanted lines.Span, isListed bool) []lines.Span {
	spans := r.snapshot.cacheableSpans(isListed)
	at, found := slices.BinarySearchFunc(spans, wanted, compareSpans)
	if !found { // a fork needs the output of a call that has Codex's item only later
		spans = slices.Insert(spans, at, wanted)
	}
	start, end, size := at, at+1, wanted.Size
	for end < len(spans) && size+spans[end].Size <= recordCacheSize/4 {
		size += spans[end].Size
		end++
	}
	// While reading goes forward, going back for neighbours would cost a whole pass.
	var earliest int64
	if wanted.Offset >= r.text.Offset {
		earliest = r.text.Offset
	}
	for start > 0 && spans[start-1].Offset >= earliest && size+spans[start-1].Size <= recordCacheSize {
		start--
		size += spans[start].Size
	}
	return spans[start:end]
}

// cacheableSpans returns where the records of the listed or the added items lie, in order.
func (s *snapshot) cacheableSpans(isListed bool) []lines.Span {
	var spans []lines.Span
	for _, t := range slices.Concat(s.turns, s.unstarted) {
		for _, it := range t.Items {
			hidden := !it.Listed() && !it.InTranscript()
			if it.Listed() == isListed && !hidden {
				spans = it.appendSpans(spans)
			}
		}
	}
	return sortedCacheable(spans)
}

// sortedCacheable keeps the spans that are short enough to cache, once each, in the file's order.
func sortedCacheable(spans []lines.Span) []lines.Span {
	spans = slices.DeleteFunc(spans, func(span lines.Span) bool { return span.Size > maxCachedRecord })
	slices.SortFunc(spans, compareSpans)
	return slices.Compact(spans) // items can share a record
}

func compareSpans(a, b lines.Span) int { return cmp.Compare(a.Offset, b.Offset) }

// recentRecords collects the last records while a compressed file is indexed, so
// that its first page needs no second pass.
type recentRecords struct {
	listed, added doubleBuffer
}

// add keeps the scanner's current line.
func (r *recentRecords) add(scanner *lines.Scanner, isAdded bool) {
	line, shortened := scanner.Line()
	switch {
	case shortened:
	case isAdded:
		r.added.add(scanner.Offset(), line)
	default:
		r.listed.add(scanner.Offset(), line)
	}
}

func (r *recentRecords) storeIn(cache *recordCache) {
	cache.listed.Store(new(r.listed.records()))
	cache.added.Store(new(r.added.records()))
}

// A doubleBuffer holds the last records that were added to it, and allocates nothing
// once it is full: the older buffer is then emptied and becomes the newer.
type doubleBuffer struct {
	older, newer recordBuffer
}

type recordBuffer struct {
	text    []byte
	records []cachedRecord // their lines are slices of text
}

func (d *doubleBuffer) add(offset int64, line []byte) {
	if len(d.newer.text)+len(line) > recordCacheSize/2 {
		emptied := recordBuffer{text: d.older.text[:0], records: d.older.records[:0]}
		d.older, d.newer = d.newer, emptied
	}
	start := len(d.newer.text)
	d.newer.text = append(d.newer.text, line...)
	d.newer.records = append(d.newer.records, cachedRecord{offset, d.newer.text[start:]})
}

// records returns copies, so that the buffers' spare capacity is not kept too.
func (d *doubleBuffer) records() []cachedRecord {
	records := slices.Concat(d.older.records, d.newer.records)
	for i := range records {
		records[i].line = slices.Clone(records[i].line)
	}
	return records
}
