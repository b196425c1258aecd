package large

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	// numberMark stands for a copy's number in a recorded prompt.
	numberMark = "@NUMB@"
	// fillerMark stands for a command's long output.
	fillerMark = "@FILLER@"
)

// varying matches what differs between copies. Its groups are the fields, in order.
var varying = regexp.MustCompile(`([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})` +
	`|(?:item|call|resp)_([A-Z2-7]{26})` +
	`|(\d{4}-\d\d-\d\dT\d\d[:-]\d\d[:-]\d\d)` +
	`|(?:_at|_at_ms|AtMs)":(\d{10})` +
	`|(` + numberMark + `)` +
	`|Z","ordinal":(\d+)` +
	`|(` + fillerMark + `)`)

type field int

const (
	uuidField field = iota
	modelIDField
	timeField
	secondsField
	numberField
	ordinalField
	fillerField
)

// A pattern is text that Codex wrote, searched once so that copies are quick to make.
type pattern struct {
	text  string
	holes []hole
}

type hole struct {
	field      field
	start, end int
}

// A variation is how one copy differs from its pattern. With no ordinals and no
// filler the length stays, and so do the byte offsets that Codex has stored.
type variation struct {
	number int
	// shift moves every time. Codex's ids begin with a time, so it makes them unique too.
	shift    time.Duration
	keepID   string
	ordinals int
	filler   []byte
}

func newPattern(text string) pattern {
	p := pattern{text: text}
	for _, match := range varying.FindAllStringSubmatchIndex(text, -1) {
		for f := range fillerField + 1 {
			if start := match[2*f+2]; start >= 0 {
				p.holes = append(p.holes, hole{f, start, match[2*f+3]})
			}
		}
	}
	return p
}

func (p pattern) copy(v variation) string { return string(p.appendCopy(nil, v)) }

func (p pattern) appendCopy(out []byte, v variation) []byte {
	done := 0
	for _, h := range p.holes {
		out = v.appendField(append(out, p.text[done:h.start]...), h.field, p.text[h.start:h.end])
		done = h.end
	}
	return append(out, p.text[done:]...)
}

// appendField ignores errors of parsing, since varying has matched the digits.
func (v variation) appendField(out []byte, f field, old string) []byte {
	switch f {
	case uuidField:
		if old == v.keepID {
			return append(out, old...)
		}
		ms, _ := strconv.ParseInt(old[:8]+old[9:13], 16, 64)
		ms = (ms + v.shift.Milliseconds()) & (1<<48 - 1)
		return fmt.Appendf(out, "%08x-%04x%s", ms>>16, ms&0xffff, old[13:])
	case modelIDField:
		return fmt.Appendf(out, "%s%06d", old[6:], v.number)
	case timeField:
		layout := strings.ReplaceAll("2006-01-02T15:04:05", ":", old[13:14])
		recorded, _ := time.Parse(layout, old)
		return recorded.Add(v.shift).AppendFormat(out, layout)
	case secondsField:
		seconds, _ := strconv.ParseInt(old, 10, 64)
		return strconv.AppendInt(out, seconds+int64(v.shift.Seconds()), 10)
	case numberField:
		return fmt.Appendf(out, "%06d", v.number)
	case ordinalField:
		ordinal, _ := strconv.Atoi(old)
		return strconv.AppendInt(out, int64(ordinal+v.ordinals), 10)
	default:
		return append(out, v.filler...)
	}
}
