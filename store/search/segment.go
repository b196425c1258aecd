package search

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
)

// A segment is a file that is written once, and then only read or removed. It holds a
// header, a table of runs, the places of their items, and their filters.
//
// The filters are the columns of a matrix that is stored by rows, so one short read gives
// a bit of every filter. A search thus reads a few rows, however much text there is.
type segment struct {
	name   string
	file   *os.File
	header header
	runs   []*run
	// probes are those of the search, and mayHave has for each a bit for each column.
	probes  []probe
	mayHave [][]byte
	damaged atomic.Bool
}

type header struct {
	TableBytes, PlacesBytes, RowBytes uint32
}

const headerBytes = 12

func (h header) placesOffset() int { return headerBytes + int(h.TableBytes) }
func (h header) matrixOffset() int { return h.placesOffset() + int(h.PlacesBytes) }
func (h header) end() int          { return h.matrixOffset() + filterBits*int(h.RowBytes) }
func (h header) columns() int      { return 8 * int(h.RowBytes) }

// A run is consecutive blocks of one thread. A thread's runs form a chain, in which each
// one's from is the to of the one before. When the thread grows, only the last is made again.
type run struct {
	// thread is a hash of the thread's id.
	thread uint64
	// source is the state of the thread's files when the run was made, and ancestors names
	// all of those files but the newest.
	source    source
	ancestors []string
	// from and to are hashes of where the thread's items lie: of those before the run, and
	// of those up to its end. Before the first run, the hash is seed.
	seed, from, to uint64
	// isLast says that the thread ended with this run.
	isLast bool
	blocks int

	segment *segment
	// column is that of the first block, and places says where in the segment the places are.
	column int
	places Range
}

func (r *run) appendTo(table []byte) []byte {
	ancestors := strings.Join(append(slices.Clip(r.ancestors), ""), "\x00")
	var isLast uint64
	if r.isLast {
		isLast = 1
	}
	for _, n := range [...]uint64{
		r.thread, r.source.files, r.source.state, uint64(r.source.size), uint64(r.source.modTime), r.seed, r.from, r.to,
		isLast, uint64(r.blocks), uint64(r.column), uint64(r.places.End), uint64(r.places.Start), uint64(len(ancestors)),
	} {
		table = binary.AppendUvarint(table, n)
	}
	return append(table, ancestors...)
}

// readRun reads what appendTo wrote, and checks that the run lies within the segment.
func (s *segment) readRun(table []byte) (r *run, rest []byte, err error) {
	next := func() uint64 {
		n, size := binary.Uvarint(table)
		if size <= 0 {
			err = errDamaged
			return 0
		}
		table = table[size:]
		return n
	}
	nextUpTo := func(most int) int {
		n := next()
		if n > uint64(most) {
			err = errDamaged
			return 0
		}
		return int(n)
	}
	r = &run{
		thread: next(),
		source: source{files: next(), state: next(), size: int64(next()), modTime: int64(next())},
		seed:   next(), from: next(), to: next(),
		isLast:  next() == 1,
		segment: s,
	}
	r.blocks = nextUpTo(s.header.columns())
	r.column = nextUpTo(s.header.columns() - r.blocks)
	r.places.End = nextUpTo(int(s.header.PlacesBytes))
	r.places.Start = nextUpTo(r.places.End)
	size := next()
	if err != nil || size > uint64(len(table)) {
		return nil, nil, errDamaged
	}
	if size > 0 {
		r.ancestors = strings.Split(string(table[:size-1]), "\x00")
	}
	return r, table[size:], nil
}

// openSegment reads a segment's table, and looks up the probes of a search in it.
func openSegment(path, name string, probes []probe) (*segment, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s := &segment{name: name, file: file, probes: probes}
	if err := s.load(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

func (s *segment) load() error {
	start, err := readPages(s.file, 0, headerBytes)
	if err != nil {
		return err
	}
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	_, err = binary.Decode(start, binary.LittleEndian, &s.header)
	if err != nil || int64(s.header.end()) > info.Size() {
		return errDamaged
	}
	table, err := readPages(s.file, headerBytes, int(s.header.TableBytes))
	if err != nil {
		return err
	}
	for len(table) > 0 {
		var r *run
		r, table, err = s.readRun(table)
		if err != nil {
			return err
		}
		s.runs = append(s.runs, r)
	}
	for _, p := range s.probes {
		columns, err := s.columnsWith(p.bits)
		if err != nil {
			return err
		}
		s.mayHave = append(s.mayHave, columns)
	}
	return nil
}

// columnsWith returns a bit for each column, which says whether its filter has all the given bits.
func (s *segment) columnsWith(bits []int) ([]byte, error) {
	rowBytes := int(s.header.RowBytes)
	columns := bytes.Repeat([]byte{0xFF}, rowBytes)
	for _, bit := range bits {
		row, err := readPages(s.file, s.header.matrixOffset()+bit*rowBytes, rowBytes)
		if err != nil {
			return nil, err
		}
		var left byte
		for i := range columns {
			columns[i] &= row[i]
			left |= columns[i]
		}
		if left == 0 {
			break
		}
	}
	return columns, nil
}

// termsIn returns the terms that one of the run's blocks may have.
func (r *run) termsIn(block int) (terms termSet) {
	column := r.column + block
	for i, columns := range r.segment.mayHave {
		terms |= termSet(columns[column/8]>>(column%8)&1) << i
	}
	return terms
}

// readPlaces returns where the items of the run's blocks lie.
func (r *run) readPlaces() ([]byte, error) {
	return r.segment.read(r.segment.header.placesOffset()+r.places.Start, r.places.End-r.places.Start)
}

// readFilters returns the filters of all columns, one after the other.
func (s *segment) readFilters() ([]byte, error) {
	matrix, err := s.read(s.header.matrixOffset(), filterBits*int(s.header.RowBytes))
	return transpose(matrix, int(s.header.RowBytes)), err
}

func (s *segment) read(offset, size int) ([]byte, error) {
	contents, err := readPages(s.file, offset, size)
	if err != nil {
		return nil, s.markDamaged()
	}
	return contents, nil
}

// markDamaged has the segment removed after the search, and returns errDamaged.
func (s *segment) markDamaged() error {
	s.damaged.Store(true)
	return errDamaged
}

// A draft is a segment that is being put together in memory.
type draft struct {
	table, places, filters []byte
	// mayShare says that the last column is that of a run with which a thread ended.
	mayShare bool
}

func (d *draft) columns() int { return len(d.filters) / filterBytes }

// add adds a run. filters has one for each of its blocks.
func (d *draft) add(r run, places, filters []byte) {
	r.column, r.places = d.columns(), Range{len(d.places), len(d.places) + len(places)}
	// Short threads share a column, or each would take as much room as a long one's block.
	// Only last runs do, since a run is made again when one that it shares with is dropped,
	// and so are all the later runs of its thread.
	if r.blocks > 0 && r.isLast && d.mayShare {
		last, first := (*filter)(d.filters[len(d.filters)-filterBytes:]), (*filter)(filters)
		if last.countWith(first) <= max(fullBits, first.count()) {
			for i := range last {
				last[i] |= first[i]
			}
			r.column, filters = r.column-1, filters[filterBytes:]
		}
	}
	if r.blocks > 0 {
		d.mayShare = r.isLast
	}
	d.table, d.places, d.filters = r.appendTo(d.table), append(d.places, places...), append(d.filters, filters...)
}

// writeTo writes the segment, and empties the draft.
func (d *draft) writeTo(w io.Writer) error {
	rowBytes := (d.columns() + 7) / 8
	d.filters = append(d.filters, make([]byte, 8*rowBytes*filterBytes-len(d.filters))...)
	h := header{TableBytes: uint32(len(d.table)), PlacesBytes: uint32(len(d.places)), RowBytes: uint32(rowBytes)}
	start, _ := binary.Append(nil, binary.LittleEndian, h) // fails only for a type of no fixed size
	err := writePages(w, start, d.table, d.places, transpose(d.filters, filterBytes))
	*d = draft{table: d.table[:0], places: d.places[:0], filters: d.filters[:0]}
	return err
}
