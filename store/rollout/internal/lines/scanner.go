package lines

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"sync"

	"codex-node/store/rawjson"
	"codex-node/store/text"
)

const (
	// headSize is how many bytes of a line are seen without asking for the rest.
	// A buffer of this size stays in the processor's cache.
	headSize = 128 << 10
	// maxWhole is the longest line, in bytes, that a Scanner returns unshortened.
	maxWhole = 1 << 20
)

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, headSize) }}

// A Span is where a line lies in a file's text.
type Span struct {
	Offset, Size int64
}

// End returns the offset just past the span.
func (s Span) End() int64 { return s.Offset + s.Size }

// A Scanner steps through the lines that begin within a range of a file. Ranges
// that meet see every line once between them, so they can be read in parallel.
type Scanner struct {
	reader *bufio.Reader
	limit  int64
	err    error

	line      Span   // the part of the current line that has been read
	more      bool   // the line goes on
	ended     bool   // what was read last ends in a line feed
	last      byte   // the line's last byte that is not white space
	text      []byte // its head, or all of it
	shortened bool
	long      []byte // holds a line longer than headSize
}

// Scan returns a Scanner of the lines that begin at or after from and before
// limit. It must be closed.
func (t *Text) Scan(from, limit int64) *Scanner {
	s := &Scanner{reader: readers.Get().(*bufio.Reader), limit: limit}
	s.reader.Reset(t)
	// Only the byte before from tells whether a line begins there.
	s.line.Offset, s.more = max(from-1, 0), from > 0
	s.err = t.SkipTo(s.line.Offset)
	if s.err != nil {
		s.more = false
	}
	for s.more && s.line.End() < limit {
		s.read()
	}
	return s
}

// Close frees the Scanner's buffer.
func (s *Scanner) Close() {
	s.reader.Reset(nil)
	readers.Put(s.reader)
}

// Err returns the error that ended the scan early, perhaps inside a line.
func (s *Scanner) Err() error {
	if errors.Is(s.err, io.EOF) {
		return nil
	}
	return s.err
}

// Next moves to the next line, and reports whether there is one.
func (s *Scanner) Next() bool {
	if s.line.End() < s.limit {
		s.Finish()
	}
	if s.err != nil || s.line.End() >= s.limit {
		return false
	}
	s.line, s.last, s.shortened = Span{Offset: s.line.End()}, 0, false
	s.text = s.read()
	if s.line.Offset == 0 {
		trimmed := text.TrimBOM(s.text)
		s.line = Span{Offset: int64(len(s.text) - len(trimmed)), Size: int64(len(trimmed))}
		s.text = trimmed
	}
	return len(s.text) > 0
}

func (s *Scanner) read() []byte {
	chunk, err := s.reader.ReadSlice('\n')
	s.line.Size += int64(len(chunk))
	s.ended = err == nil
	s.more = err == bufio.ErrBufferFull //nolint:errorlint // never wrapped, and this is the hot path
	if !s.more {
		s.err = err
	}
	for _, c := range slices.Backward(chunk) {
		if c > ' ' {
			s.last = c
			break
		}
	}
	return chunk
}

// Head returns the beginning of the line. It is valid until any other call.
func (s *Scanner) Head() []byte { return s.text }

// Line returns the whole line, with its long strings shortened if it is very
// long. It must come before Finish, and is valid until Next.
func (s *Scanner) Line() (line []byte, shortened bool) {
	if !s.more {
		return s.text, s.shortened
	}
	s.long = append(s.long[:0], s.text...)
	for s.more && len(s.long) < maxWhole {
		s.long = append(s.long, s.read()...)
	}
	s.text = s.long
	if s.more {
		cut := rawjson.NewStream(maxWhole)
		_, _ = cut.Write(s.long) // never fails
		for s.more {
			_, _ = cut.Write(s.read())
		}
		s.text, s.shortened = cut.Value(), true
	}
	return s.text, s.shortened
}

// Finish passes over the rest of the line, and returns where it lies.
func (s *Scanner) Finish() Span {
	for s.more {
		s.read()
	}
	return s.line
}

// Ended reports whether the finished line ends in a line feed.
func (s *Scanner) Ended() bool { return s.ended }

// Closed reports whether the finished line ends in a brace, as a whole record does.
func (s *Scanner) Closed() bool { return s.last == '}' }

// Offset returns where the line begins.
func (s *Scanner) Offset() int64 { return s.line.Offset }
