package rawjson

import (
	"bytes"
	"math"
	"slices"
	"sort"
	"strconv"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// minKeep is how many bytes of a string always stay, so that ids, names and
	// most paths are never cut.
	minKeep = 128
	// dataURLKeep is how many bytes of a cut inline image stay: its media type is
	// of use, half of its pixels are not.
	dataURLKeep = 48
	// expendableShare is how many times shorter than other strings inline images
	// and command output become before those others are touched.
	expendableShare = 64

	markOpen  = "… ["
	markClose = " bytes left out]"
	maxMark   = len(markOpen) + len("9223372036854775807") + len(markClose)
)

// Fit returns v shortened to at most budget bytes, and whether anything was cut.
// The largest strings are cut first, and among them inline images and command
// output. v must be valid JSON; it is not modified, and is returned itself if
// it fits. Only a budget too small for the value's bare outline is exceeded.
func Fit(v jsontext.Value, budget int) (jsontext.Value, bool) {
	if len(v) <= budget {
		return v, false
	}
	long := longStrings(Value(v))
	// Find the lowest limit on the length of strings at which the result is over budget.
	tooLong := sort.Search(len(v)*expendableShare, func(limit int) bool {
		size := len(v)
		for _, s := range long {
			if keep, cut := s.keep(limit); cut {
				size -= s.end - s.start - keep - maxMark
			}
		}
		return size > budget
	})

	out := make([]byte, 0, max(budget, 0))
	copied := 0
	for _, s := range long {
		if keep, cut := s.keep(tooLong - 1); cut {
			text, earlier := splitMark(v[s.start:s.end])
			kept := wholePrefix(text, keep)
			out = append(append(out, v[copied:s.start]...), text[:kept]...)
			out = appendMark(out, earlier+int64(len(text)-kept))
			copied = s.end
		}
	}
	out = dropEntries(append(out, v[copied:]...), budget)
	if len(out) >= len(v) {
		return v, false
	}
	return out, true
}

// dropEntries takes the tails off v's arrays and objects until it fits.
func dropEntries(v []byte, budget int) []byte {
	best := v
	for target := budget; len(best) > budget && target > 0; target = target * 3 / 4 {
		s := Stream{budget: target, stringsFit: true}
		s.feed(v)
		if out := s.Value(); out != nil {
			best = out
		}
	}
	return best
}

// A longString is the text between the quotes of a string that can be cut.
type longString struct {
	start, end      int
	dataURL, output bool
}

func longStrings(v Value) []longString {
	var long []longString
	for start, quoted := range v.strings() {
		if len(quoted)-len(`""`) > minKeep+maxMark {
			long = append(long, longString{
				start:   start + 1,
				end:     start + len(quoted) - 1,
				dataURL: isDataURL(quoted[1:]),
				output:  bytes.HasSuffix(v[:start], []byte(`"aggregatedOutput":`)),
			})
		}
	}
	return long
}

// keep reports how much of s stays when ordinary strings may be limit bytes long.
func (s longString) keep(limit int) (keep int, cut bool) {
	if s.dataURL || s.output {
		limit /= expendableShare
	}
	keep = max(limit, minKeep)
	cut = s.end-s.start > keep+maxMark
	if s.dataURL {
		keep = dataURLKeep
	}
	return keep, cut
}

func isDataURL(text []byte) bool {
	return bytes.HasPrefix(text, []byte("data:")) &&
		bytes.Contains(text[:min(len(text), minKeep)], []byte(";base64,"))
}

// wholePrefix returns the largest length up to limit that splits no character,
// escape or surrogate pair of a string's encoded text.
func wholePrefix(text []byte, limit int) int {
	if limit >= len(text) {
		return len(text)
	}
	for at := 0; ; {
		next := bytes.IndexByte(text[at:limit], '\\')
		if next < 0 {
			break
		}
		at += next
		width := escapeWidth(text[at:])
		if at+width > limit {
			return at
		}
		at += width
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return limit
}

// escapeWidth returns the length of the escape at the start. A surrogate pair counts as one.
func escapeWidth(escape []byte) int {
	switch {
	case escape[1] != 'u':
		return len(`\n`)
	case len(escape) > 3 && escape[2]|0x20 == 'd' && bytes.IndexByte([]byte("89abAB"), escape[3]) >= 0:
		return len(`\ud83d\ude00`)
	default:
		return len(`\u0000`)
	}
}

func appendMark(out []byte, leftOut int64) []byte {
	out = strconv.AppendInt(append(out, markOpen...), leftOut, 10)
	return append(out, markClose...)
}

// splitMark takes off the mark of an earlier cut, so that a second cut can
// count what both left out.
func splitMark(text []byte) (rest []byte, leftOut int64) {
	rest, marked := bytes.CutSuffix(text, []byte(markClose))
	if !marked {
		return text, 0
	}
	at := bytes.LastIndex(rest, []byte(markOpen))
	if at < 0 {
		return text, 0
	}
	count, err := strconv.ParseUint(string(rest[at+len(markOpen):]), 10, 48)
	if err != nil {
		return text, 0
	}
	return rest[:at], int64(count)
}

// FairShare returns the highest limit on each of sizes that keeps their sum within
// total, or math.MaxInt if they need none. It sorts sizes.
func FairShare(sizes []int, total int) int {
	slices.Sort(sizes)
	for i, size := range sizes {
		if share := total / (len(sizes) - i); size > share {
			return share
		}
		total -= size
	}
	return math.MaxInt
}
