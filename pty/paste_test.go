package pty

import (
	"slices"
	"strings"
	"testing"
	"time"
)

// typed is a piece of input, and the milliseconds since the one before.
type typed struct {
	text string
	ms   int
}

func deliver(bracketsWanted bool, pieces ...typed) string {
	var p paster
	var out []byte
	now := time.Now()
	for _, piece := range pieces {
		now = now.Add(time.Duration(piece.ms) * time.Millisecond)
		out = p.feed(out, []byte(piece.text), now, bracketsWanted)
	}
	return string(p.close(out))
}

func TestPaste(t *testing.T) {
	long, full := strings.Repeat("a", minPasteBytes), strings.Repeat("b", 2048)
	wrap := func(text string) string { return pasteOpen + text + pasteClose }
	for _, c := range []struct {
		name   string
		pieces []typed
		want   string
	}{
		{"typing", []typed{{"h", 0}, {"i", 1}, {"\r", 1}}, "hi\r"},
		{"just too short", []typed{{long[1:], 0}}, long[1:]},
		{"pieces make one paste", []typed{{full, 0}, {full, 50}, {"end\r", 50}}, wrap(full + full + "end\r")},
		{"a pause makes two", []typed{{long, 0}, {long, 51}}, wrap(long) + wrap(long)},
		{"Enter right after", []typed{{long, 0}, {"\r", 1}}, wrap(long) + "\r"},
		{"a letter right after", []typed{{long, 0}, {"é", 1}}, wrap(long) + "é"},
		{"an arrow right after", []typed{{long, 0}, {"\x1b[1;5A", 1}}, wrap(long) + "\x1b[1;5A"},
		{"Ctrl-C in the middle", []typed{{full, 0}, {"\x03", 1}}, wrap(full) + "\x03"},
		{"a line break as the last piece", []typed{{full, 0}, {"\r", 1}}, wrap(full + "\r")},
		{"Enter after a pause", []typed{{full, 0}, {"\r", 300}}, wrap(full) + "\r"},
		{"a last piece that the network held up", []typed{{full, 0}, {"x\ry", 300}}, wrap(full) + wrap("x\ry")},
		{"a closing bracket inside", []typed{{long + "\x1b" + pasteClose + "\r", 0}}, wrap(long + "\x1b" + escapedClose + "\r")},
		{"a closing bracket as a piece", []typed{{long, 0}, {pasteClose, 1}}, wrap(long + escapedClose)},
		{"a closing bracket in pieces", []typed{{long + "\x1b[2", 0}, {"0", 1}, {"1~\r", 1}}, wrap(long + escapedClose + "\r")},
		{"colours stay", []typed{{long + "\x1b[2m\x1b[2", 0}}, wrap(long + "\x1b[2m\x1b[2")},
		{"already bracketed", []typed{{pasteOpen + full, 0}, {full, 99}, {full + "\x1b[20", 1}, {"1~", 1}, {long, 1}}, wrap(full+full+full) + wrap(long)},
	} {
		short := strings.NewReplacer(long, "<long>", full, "<full>")
		if got := deliver(true, c.pieces...); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, short.Replace(got), short.Replace(c.want))
		}
		var exact strings.Builder
		for _, piece := range c.pieces {
			exact.WriteString(piece.text)
		}
		if got := deliver(false, c.pieces...); got != exact.String() {
			t.Errorf("%s, with brackets off: got %q", c.name, short.Replace(got))
		}
	}
}

func TestPasteIsClosedWhenItsSenderLeaves(t *testing.T) {
	var p paster
	if got := string(p.abandon(p.feed(nil, []byte(pasteOpen+"half"), time.Now(), true))); got != pasteOpen+"half"+pasteClose {
		t.Errorf("got %q", got)
	}
}

// FuzzPaste cuts any text as a Gateway does, with the cut at any point of it.
func FuzzPaste(f *testing.F) {
	for offset := range 8 {
		f.Add("\x1b\x1b[201~[201~\rx\x1b[200~\x03y", uint8(offset))
	}
	f.Fuzz(func(t *testing.T, content string, offset uint8) {
		text := strings.Repeat("a", 2048-int(offset)) + content + ".."
		var pieces []typed
		for piece := range slices.Chunk([]byte(text), 2048) {
			pieces = append(pieces, typed{string(piece), 1})
		}
		if got, want := deliver(true, pieces...), pasteOpen+strings.ReplaceAll(text, pasteClose, escapedClose)+pasteClose; got != want {
			t.Errorf("got %q", strings.ReplaceAll(got, "aaaa", ""))
		}
	})
}
