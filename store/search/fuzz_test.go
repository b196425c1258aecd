package search

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"codex-node/store/storetest"
	"codex-node/store/text"
)

// FuzzSplit checks that splitting loses nothing but quotes and spaces, and that
// a text which holds the line is found by it.
func FuzzSplit(f *testing.F) {
	for _, seed := range []string{` a  "b c" d`, `“b c”　請求`, `say"x y" "open a`, `"" "k":"v"`, "„İ ǅ“ cafe\u0301"} {
		f.Add(seed)
	}
	letters := func(s string) string {
		return strings.Map(func(r rune) rune {
			if unicode.IsSpace(r) || unicode.Is(unicode.Z, r) || strings.ContainsRune(`"“”„`, r) {
				return -1
			}
			return r
		}, s)
	}
	f.Fuzz(func(t *testing.T, line string) {
		line = text.Plain(line)
		typed := Split(line)
		if letters(strings.Join(typed, " ")) != letters(line) {
			t.Fatalf("%q was split into %q", line, typed)
		}
		terms, err := parseTerms(typed)
		if err != nil {
			return
		}
		m := matcher{terms: terms}
		m.add(passage{text: tidy(line)})
		if m.found != allOf(terms) {
			t.Errorf("of the terms %q, only %b are found in %q", terms, m.found, line)
		}
	})
}

// FuzzDamagedSegment writes over a part of an index file and cuts its end off.
// Neither may change an answer.
func FuzzDamagedSegment(f *testing.F) {
	home, s := newSearcher(f)
	var want []string
	for _, reply := range []string{"an aardvark", "a horse", "two aardvarks"} {
		id := home.Add(storetest.Thread{Turns: []storetest.Turn{{Prompt: "Go on", Reply: reply}}}).ID
		if strings.Contains(reply, "aardvark") {
			want = slices.Insert(want, 0, id)
		}
	}
	wantFound(f, s, "aardvark", want...)
	name := s.folder.segments()[0]
	whole, err := os.ReadFile(s.folder.path(name))
	check(f, err)
	f.Add(uint16(0), []byte{0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0x7F}, uint16(0))
	f.Add(uint16(headerBytes), []byte{0x80}, uint16(0))
	f.Add(uint16(pageBytes), make([]byte, pageBytes), uint16(0))
	f.Add(uint16(0), []byte{}, uint16(3*pageBytes))
	f.Fuzz(func(t *testing.T, at uint16, junk []byte, cut uint16) {
		damaged := slices.Clone(whole)
		copy(damaged[int(at)%len(whole):], junk)
		damaged = damaged[:len(whole)-int(cut)%len(whole)]
		for _, old := range s.folder.segments() {
			s.folder.remove(old)
		}
		check(t, os.WriteFile(s.folder.path(name), damaged, 0o600))
		wantFound(t, s, "aardvark", want...)
	})
}

// FuzzSegmentWithValidChecksums changes what an index file says, as no accident would. That
// may lose a match, but must neither crash a search nor make one up.
func FuzzSegmentWithValidChecksums(f *testing.F) {
	home, s := newSearcher(f)
	home.Add(said("a horse"))
	id := home.Add(said("an aardvark")).ID
	wantFound(f, s, "aardvark", id)
	name := s.folder.segments()[0]
	segment, err := openSegment(s.folder.path(name), name, nil)
	check(f, err)
	whole, err := segment.read(0, segment.header.end())
	check(f, errors.Join(err, segment.file.Close()))
	for at := 0; at < segment.header.matrixOffset(); at += 3 {
		f.Add(uint16(at), []byte{0x7F})
		f.Add(uint16(at), binary.AppendUvarint(nil, math.MaxUint64))
	}
	f.Fuzz(func(t *testing.T, at uint16, junk []byte) {
		changed := slices.Clone(whole)
		copy(changed[int(at)%segment.header.matrixOffset():], junk)
		for _, old := range s.folder.segments() {
			s.folder.remove(old)
		}
		var file bytes.Buffer
		check(t, writePages(&file, changed))
		check(t, os.WriteFile(s.folder.path(name), file.Bytes(), 0o600))
		if got := idsOf(find(t, s, "aardvark")); len(got) > 0 && !slices.Equal(got, []string{id}) {
			t.Errorf("found %q", got)
		}
	})
}
