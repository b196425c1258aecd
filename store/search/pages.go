package search

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
)

// A segment's file is a series of pages, each with a checksum. A search reads only a
// few of them, and so can trust what it reads without checking the rest. That is also
// why a file need not be synced: what a crash leaves of it is found to be damaged.
const (
	pageBytes    = 1 << 10
	pageContents = pageBytes - crc32.Size
)

var errDamaged = errors.New("the search index is damaged")

// checksum also tells a page that is in the wrong place.
func checksum(page int, contents []byte) uint32 {
	return crc32.Update(uint32(page), crc32.IEEETable, contents)
}

// writePages writes the parts one after the other.
func writePages(w io.Writer, parts ...[]byte) error {
	out := bufio.NewWriterSize(w, 64*pageBytes)
	var buffer [pageBytes]byte
	page, filled := 0, 0
	finishPage := func() {
		clear(buffer[filled:])
		binary.LittleEndian.PutUint32(buffer[pageContents:], checksum(page, buffer[:pageContents]))
		_, _ = out.Write(buffer[:]) // Flush returns the error
		page, filled = page+1, 0
	}
	for _, part := range parts {
		for len(part) > 0 {
			copied := copy(buffer[filled:pageContents], part)
			part, filled = part[copied:], filled+copied
			if filled == pageContents {
				finishPage()
			}
		}
	}
	finishPage()
	return out.Flush()
}

// readPages returns size bytes from an offset of what writePages was given.
func readPages(r io.ReaderAt, offset, size int) ([]byte, error) {
	first, last := offset/pageContents, (offset+size)/pageContents
	pages := make([]byte, (last-first+1)*pageBytes)
	if _, err := r.ReadAt(pages, int64(first)*pageBytes); err != nil {
		return nil, errors.Join(errDamaged, err)
	}
	contents := pages[:0]
	for i := range last - first + 1 {
		page := pages[i*pageBytes:][:pageBytes]
		if binary.LittleEndian.Uint32(page[pageContents:]) != checksum(first+i, page[:pageContents]) {
			return nil, errDamaged
		}
		contents = append(contents, page[:pageContents]...)
	}
	return contents[offset%pageContents:][:size], nil
}
