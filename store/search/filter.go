package search

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// A filter is a Bloom filter of n-grams, which here are sequences of n bytes. Each n-gram
// of one or two ASCII bytes has a bit of its own, since those are too common to share
// bits. Longer ones are hashed into the remaining bits. A term of three or four bytes has
// few n-grams, so n-grams of those lengths set several bits each. A phrase of everyday
// words has only common n-grams within its words, so some that span its spaces are added
// too. Natural text of about twice the filter's size fills it.
const (
	filterBytes = 4 << 10
	filterBits  = 8 * filterBytes
	// asciiCount is how many bytes of ASCII a folded text can have: the printable ones
	// less the capitals.
	asciiCount = 95 - 26
	exactBits  = asciiCount + asciiCount*asciiCount
	// fullBits is how many bits are set in a filter that takes no more text.
	fullBits = filterBits * 45 / 100
	// longestNgram is in bytes.
	longestNgram = 12
	// maxProbeBytes is how much of a term is looked up. More would rule out little more.
	maxProbeBytes = 64
)

// golden is 2⁶⁴ divided by the golden ratio. To multiply by it mixes a number's bits upwards.
const golden = 0x9E3779B97F4A7C15

// A filter says which terms a block of folded text cannot have.
type filter [filterBytes]byte

func (f *filter) set(bit uint32) { f[bit/8%filterBytes] |= 1 << (bit % 8) }

// add sets the bits of the n-grams that lie in s.
func (f *filter) add(s string) {
	var last uint64 // the bytes up to this one, the latest lowest
	wordLength := 0
	for i := range len(s) {
		c, previous := s[i], byte(last)
		last = last<<8 | uint64(c)
		wordLength++
		if c == ' ' {
			wordLength = 0
		}
		if c < utf8.RuneSelf {
			f.set(asciiNumber(c))
		}
		if c|previous >= utf8.RuneSelf && i >= 1 {
			f.setHashed(last&(1<<16-1), 2)
		} else if i >= 1 {
			f.set(asciiCount*(1+asciiNumber(previous)) + asciiNumber(c))
		}
		if wordLength >= 3 {
			f.setHashed(last&(1<<24-1), 4)
		}
		if wordLength >= 4 {
			f.setHashed(last&(1<<32-1), 2)
		}
		if wordLength >= 5 {
			f.setHashed(last&(1<<40-1), 1)
		}
		if wordLength < longestNgram/2 { // or the last space is too far back for any of them
			f.addAroundSpaces(s, i, last)
		}
	}
}

// addAroundSpaces sets the bits of the n-grams that end at s[i] and span a space. last has
// their final eight bytes. In the comments, x is any byte.
func (f *filter) addAroundSpaces(s string, i int, last uint64) {
	set := func(length, count int) { f.setHashed(last&(1<<(8*length)-1), count) }
	if isSpaceAt(s, i-1, 1) { // "x x"
		set(3, 2)
		for length := 5; length <= 8; length++ { // "x x x" to "x xxxx x", which holds a short word whole
			if isSpaceAt(s, i+2-length, 1) {
				set(length, 2)
			}
		}
	}
	if isSpaceAt(s, i-1, 2) || isSpaceAt(s, i-2, 1) { // "xx x" or "x xx"
		set(4, 1)
	}
	if isSpaceAt(s, i-2, 2) { // "xx xx"
		set(5, 2)
	}
	if isSpaceAt(s, i-3, 4) { // "xxxx xxx"
		set(8, 1)
	}
	if isSpaceAt(s, i-5, 6) { // "xxxxxx xxxxx"
		f.setHashed(hashString(last, s[i+1-longestNgram:i-7]), 1)
	}
}

// isSpaceAt reports whether s has a space at that index, with so many bytes before it.
func isSpaceAt(s string, i, before int) bool { return i >= before && s[i] == ' ' }

// asciiNumber numbers the bytes that a folded text can have, from 0 to asciiCount-1.
func asciiNumber(c byte) uint32 {
	if c > 'Z' {
		c -= 26
	}
	return uint32(c - ' ')
}

// setHashed sets up to four bits for an n-gram, each chosen by a quarter of its hash.
func (f *filter) setHashed(ngram uint64, count int) {
	hash := ngram * golden
	hash = (hash ^ hash>>32) * golden
	for range count {
		f.set(exactBits + uint32(hash>>48*(filterBits-exactBits)>>16))
		hash <<= 16
	}
}

// missingTriples is a 64-bit filter for one item: a bit is set if no three bytes in a row
// hash to it. It lets a search skip most items of a block unread, which matters for
// commands: they have little searched text, but their records hold all their output.
func missingTriples(folded string) uint64 {
	missing := ^uint64(0)
	for i := 2; i < len(folded) && missing != 0; i++ {
		triple := uint64(folded[i-2])<<16 | uint64(folded[i-1])<<8 | uint64(folded[i])
		missing &^= 1 << (triple * golden >> 58)
	}
	return missing
}

// A probe is what to look up in the index for one term.
type probe struct {
	// bits are set in the filter of any text that has the term. The hashed ones come
	// first, since they rule out more.
	bits []int
	// triples are the bits that are clear in missingTriples of any such text.
	triples uint64
}

func probeOf(term string) probe {
	var f filter
	f.add(term[:min(len(term), maxProbeBytes)])
	p := probe{triples: ^missingTriples(term)}
	for at, b := range slices.Backward(f[:]) {
		for ; b != 0; b &= b - 1 {
			p.bits = append(p.bits, 8*at+bits.TrailingZeros8(b))
		}
	}
	return p
}

// countWith returns how many bits are set in either of two filters.
func (f *filter) countWith(other *filter) (count int) {
	for at := 0; at < filterBytes; at += 8 {
		count += bits.OnesCount64(binary.LittleEndian.Uint64(f[at:]) | binary.LittleEndian.Uint64(other[at:]))
	}
	return count
}

func (f *filter) count() int { return f.countWith(f) }

// transpose exchanges the rows and the columns of a matrix of bits. Its rows are of
// rowBytes each, and their number is a multiple of eight.
func transpose(matrix []byte, rowBytes int) []byte {
	transposed := make([]byte, len(matrix))
	if len(matrix) == 0 {
		return transposed
	}
	transposedRowBytes := len(matrix) / rowBytes / 8
	for y := range transposedRowBytes {
		rows := matrix[8*y*rowBytes:]
		for x := range rowBytes {
			var square uint64
			for i := range 8 {
				square |= uint64(rows[i*rowBytes+x]) << (8 * i)
			}
			square = transposeSquare(square)
			for i := range 8 {
				transposed[(8*x+i)*transposedRowBytes+y] = byte(square >> (8 * i))
			}
		}
	}
	return transposed
}

// transposeSquare transposes eight rows of eight bits, by swapping the corners of each
// square of two, then of four, then of eight.
func transposeSquare(square uint64) uint64 {
	swap := func(corners uint64, distance int) {
		differing := (square ^ square>>distance) & corners
		square ^= differing | differing<<distance
	}
	swap(0x00AA00AA00AA00AA, 7)
	swap(0x0000CCCC0000CCCC, 14)
	swap(0x00000000F0F0F0F0, 28)
	return square
}
