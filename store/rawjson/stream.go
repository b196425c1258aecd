package rawjson

import (
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// stringShare is the fraction of the remaining budget that one string may take,
	// since nothing tells how many more are coming.
	stringShare = 4
	// minMembers is how many members of an object always stay. Records have fewer,
	// so only objects that serve as maps lose any.
	minMembers = 64
	// maxOverrun is how many bytes past its budget a Stream may grow while it
	// finishes the arrays and objects that are open.
	maxOverrun = 64 << 10
)

// A Stream shortens the JSON value written to it, in memory that does not depend
// on the value's size. It does not validate: what was not JSON may not be now.
type Stream struct {
	budget     int
	stringsFit bool // leave strings alone
	out        []byte
	open       []container
	overrun    bool

	inString bool
	escaped  bool  // the last write ended in a string's backslash
	start    int   // where the current string's text begins in out
	keep     int   // how much of it may stay
	length   int64 // how much of it has been seen

	dropDepth int // while a container's tail is dropped, 1 + the nesting inside it
	dropped   int // entries in that tail
}

type container struct {
	object bool
	commas int
}

// NewStream returns a Stream whose result is at most a little over budget bytes.
func NewStream(budget int) *Stream {
	return &Stream{budget: budget}
}

// Write takes the next part of the value. It never fails.
func (s *Stream) Write(p []byte) (int, error) {
	s.feed(p)
	return len(p), nil
}

// Value returns the shortened value. It is nil if the input stopped inside a
// string, array or object, or had no part that could be left out.
func (s *Stream) Value() jsontext.Value {
	if s.overrun || s.inString || len(s.open) > 0 {
		return nil
	}
	return s.out
}

func (s *Stream) feed(p []byte) {
	for len(p) > 0 && !s.overrun {
		switch {
		case s.inString:
			p = s.stringText(p)
			continue
		case s.dropDepth > 0:
			s.drop(p[0])
		default:
			s.structure(p[0])
		}
		p = p[1:]
		s.overrun = len(s.out) > s.budget+maxOverrun
	}
}

func (s *Stream) structure(c byte) {
	switch c {
	case '"':
		s.inString, s.start, s.length = true, len(s.out)+1, 0
		s.keep = max((s.budget-len(s.out))/stringShare, minKeep+maxMark)
		if s.stringsFit {
			s.keep = s.budget + maxOverrun
		}
	case '[', '{':
		s.open = append(s.open, container{object: c == '{'})
	case ']', '}':
		s.open = s.open[:max(len(s.open)-1, 0)]
	case ',':
		if len(s.open) == 0 {
			break
		}
		inner := &s.open[len(s.open)-1]
		inner.commas++
		mayDrop := !inner.object || inner.commas >= minMembers
		if mayDrop && len(s.out) >= s.budget {
			s.dropDepth, s.dropped = 1, 1
			return
		}
	}
	s.out = append(s.out, c)
}

// stringText consumes p up to the end of the current string and returns the rest.
func (s *Stream) stringText(p []byte) []byte {
	from := 0
	if s.escaped {
		from = 1
	}
	end := closingQuote(p[from:])
	if end < 0 {
		s.escaped = endsInEscape(p[from:])
		s.collect(p)
		return nil
	}
	s.inString, s.escaped = false, false
	s.collect(p[:from+end])
	if s.dropDepth == 0 {
		s.finishString()
	}
	return p[from+end+1:]
}

func (s *Stream) collect(text []byte) {
	if s.dropDepth > 0 {
		return
	}
	s.length += int64(len(text))
	space := s.keep + maxMark - (len(s.out) - s.start)
	s.out = append(s.out, text[:min(len(text), space)]...)
}

func (s *Stream) finishString() {
	if text := s.out[s.start:]; s.length > int64(len(text)) {
		if isDataURL(text) {
			s.keep = dataURLKeep
		}
		kept := wholePrefix(text, s.keep)
		s.out = appendMark(s.out[:s.start+kept], s.length-int64(kept))
	}
	s.out = append(s.out, '"')
}

func (s *Stream) drop(c byte) {
	switch c {
	case '"':
		s.inString = true
	case '[', '{':
		s.dropDepth++
	case ',':
		if s.dropDepth == 1 {
			s.dropped++
		}
	case ']', '}':
		s.dropDepth--
		if s.dropDepth == 0 {
			s.markDropped()
			s.structure(c)
		}
	}
}

// markDropped ends a container with an entry of the kind that its readers expect.
func (s *Stream) markDropped() {
	form := `,"%s"`
	switch {
	case s.open[len(s.open)-1].object:
		form = `,"%s":null`
	case s.out[len(s.out)-1] == '}':
		form = `,{"type":"text","text":"%s"}`
	}
	s.out = fmt.Appendf(s.out, form, fmt.Sprintf("%s%d entries left out]", markOpen, s.dropped))
}
