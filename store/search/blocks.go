package search

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"codex-node/store/rollout"
)

const (
	// overlapBytes is how much of a text is in both of the blocks that it is cut into. So
	// terms that are together are all in one block.
	overlapBytes = nearBytes + maxProbeBytes
	// stepBytes is how much text is added between checks of whether a filter is full.
	stepBytes = 1 << 10
	// maxBlockRecordBytes ends a block whose text is so little, or so repetitive, that reading
	// its records would take over a millisecond before its filter is full.
	maxBlockRecordBytes = 512 << 10
	// A run ends at the first of these limits. They bound what is read again when a thread grows.
	maxRunBlocks      = 16
	maxRunRecordBytes = 4 << 20
)

// A runBuilder makes the runs of one thread from its items, which must be in order.
type runBuilder struct {
	run             run
	places, filters []byte // of the run's finished blocks
	recordBytes     int64

	filter           filter
	blockPlaces      []byte
	blockRecordBytes int64
	place            []byte // of the item in hand
}

func newRunBuilder(first run) *runBuilder {
	first.to = first.from
	return &runBuilder{run: first}
}

func (b *runBuilder) add(file int, item rollout.Item, tidyText string) {
	b.place = appendPlace(b.place[:0], file, item)
	b.run.to = hashString(b.run.to, b.place)
	b.recordBytes += item.Size()
	folded := fold(tidyText)
	missing := missingTriples(folded)
	isInBlock := false
	for at := 0; at < len(folded); at += stepBytes {
		overlap := longestNgram - 1 // for the n-grams that begin in the step before
		if !isInBlock {
			b.blockPlaces = binary.AppendUvarint(append(b.blockPlaces, b.place...), missing)
			b.blockRecordBytes += item.Size()
			overlap, isInBlock = overlapBytes, true
		}
		end := min(at+stepBytes, len(folded))
		b.filter.add(folded[max(at-overlap, 0):end])
		isLarge := end == len(folded) && b.blockRecordBytes >= maxBlockRecordBytes
		if isLarge || b.filter.count() >= fullBits {
			b.finishBlock()
			isInBlock = false
		}
	}
}

func (b *runBuilder) finishBlock() {
	if len(b.blockPlaces) == 0 {
		return
	}
	b.run.blocks++
	b.filters = append(b.filters, b.filter[:]...)
	b.places = append(binary.AppendUvarint(b.places, uint64(len(b.blockPlaces))), b.blockPlaces...)
	b.filter, b.blockPlaces, b.blockRecordBytes = filter{}, b.blockPlaces[:0], 0
}

func (b *runBuilder) isFull() bool {
	return b.run.blocks >= maxRunBlocks || b.recordBytes >= maxRunRecordBytes
}

// finish returns the run and starts the next. The slices are valid until the next add.
func (b *runBuilder) finish(isLast bool) (r run, places, filters []byte) {
	b.finishBlock()
	r, places, filters = b.run, b.places, b.filters
	r.isLast = isLast
	b.run.from, b.run.blocks = r.to, 0
	b.places, b.filters, b.recordBytes = places[:0], filters[:0], 0
	return r, places, filters
}

// appendPlace appends where an item is: in which of the thread's files, and where in that.
func appendPlace(places []byte, file int, item rollout.Item) []byte {
	return item.Save(binary.AppendUvarint(places, uint64(file)))
}

// itemsWith returns the items that may have all the given terms, in a list for
// each of the thread's files.
func (e *entry) itemsWith(terms termSet) ([][]rollout.Item, error) {
	contents := make([][]rollout.Item, len(e.files()))
	for _, r := range e.runs {
		if r.countBlocksWith(terms) == 0 {
			continue
		}
		places, err := r.readPlaces()
		if err != nil {
			return nil, err
		}
		triples := r.segment.triplesOf(terms)
		for block := range r.blocks {
			size, prefix := binary.Uvarint(places)
			if prefix <= 0 || size > uint64(len(places)-prefix) {
				return nil, r.segment.markDamaged()
			}
			own := bytes.NewReader(places[prefix:][:size])
			places = places[prefix+int(size):]
			for r.termsIn(block)&terms == terms && own.Len() > 0 {
				if err := loadPlace(own, triples, contents); err != nil {
					return nil, r.segment.markDamaged()
				}
			}
		}
	}
	return contents, nil
}

func (s *segment) triplesOf(terms termSet) (triples uint64) {
	for i, p := range s.probes {
		if terms.has(i) {
			triples |= p.triples
		}
	}
	return triples
}

// loadPlace reads the next item of a block. Unless it lacks one of the triples, it is added
// to the list of its file.
func loadPlace(places *bytes.Reader, triples uint64, contents [][]rollout.Item) error {
	file, fileErr := binary.ReadUvarint(places)
	item, itemErr := rollout.LoadItem(places)
	missing, err := binary.ReadUvarint(places)
	if cmp.Or(fileErr, itemErr, err) != nil || file >= uint64(len(contents)) {
		return errDamaged
	}
	items := contents[file]
	// A long item is in several blocks.
	isRepeated := len(items) > 0 && items[len(items)-1].End() == item.End() && items[len(items)-1].Ordinal == item.Ordinal
	if missing&triples == 0 && !isRepeated {
		contents[file] = append(items, item)
	}
	return nil
}

func (r *run) countBlocksWith(terms termSet) (count int) {
	for block := range r.blocks {
		if r.termsIn(block)&terms == terms {
			count++
		}
	}
	return count
}

// files returns the rollouts of a thread that has runs, oldest first.
func (e *entry) files() []string {
	return slices.Concat(e.runs[len(e.runs)-1].ancestors, []string{e.thread.File})
}
