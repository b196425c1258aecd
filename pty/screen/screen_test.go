package screen

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func observed(output string) *Screen {
	var s Screen
	s.Observe([]byte(output))
	return &s
}

var queries = []string{
	"\x1b[6n", "\x1b[5n", "\x1b[?6n", "\x1b[c", "\x1b[0c", "\x1b[>c", "\x1b[=c", "\x1b[>q", "\x1b[?u", "\x1b[?2026$p", "\x1b[18t", "\x1b[?996n", "\x1b[?4m", "\x1b[x",
	"\x1b]10;?\x07", "\x1b]11;?\x1b\\", "\x1b]4;1;?\x07", "\x1b]52;c;?\x07", "\x1b]52;c;aGk=\x07", "\x1b]9;done\x07",
	"\x1bP+q544e\x1b\\", "\x1bP$qm\x1b\\", "\x1b_Gi=1,a=q\x1b\\", "\x1bZ", "\x05", "\x07", "\x1b[6\nn", "\x1b[?2048h", "\x1b[?2026h",
	"\x1b]8;;\u009c\u009b6n\x07", "\x1b]2;\u009c\u009b6n\x07",
}

func TestReplayKeepsDrawingAndLeavesOutQueries(t *testing.T) {
	const before, after = "\x1b[2;5H\x1b[1;38:2::1:2:3mhé°\r\n", "\x1b7\x1b[3;9r\x1bM\x1b]8;;https://example.com\x1b\\世界\x1b[K"
	for _, query := range queries {
		if got := string(observed(before + query + after).Replay()); got != before+after {
			t.Errorf("with %q, the replay is %q", query, got)
		}
	}
}

func TestModes(t *testing.T) {
	for _, c := range []struct{ name, output, restored, undone string }{
		{"none", "", "", ""},
		{"paste and focus", "\x1b[?1004;2004h", "\x1b[?1004h\x1b[?2004h", "\x1b[?1004l\x1b[?2004l"},
		{"switched off again", "\x1b[?2004h\x1b[?25l\x1b[?2004l\x1b[?25h", "", ""},
		{"hidden cursor", "\x1b[?25l", "\x1b[?25l", "\x1b[?25h"},
		{"keyboard stack", "\x1b[>1u\x1b[>7u\x1b[>3u\x1b[<u\x1b[=2;3u", "\x1b[>1u\x1b[>5u", "\x1b[<2u"},
		{"other keys, keypad, cursor shape", "\x1b[>4;2m\x1b=\x1b[5 q", "\x1b=\x1b[>4;2m\x1b[5 q", "\x1b>\x1b[>4;0m\x1b[0 q"},
		{"alternate screen", "\x1b[>1u\x1b[?1049h\x1b[>7u", "\x1b[?1049h\x1b[>7u", "\x1b[<1u\x1b[?1049l\x1b[<1u"},
		{"latest title", "\x1b]0;old\x07\x1b]0;new\x07", "\x1b]2;new\x1b\\", ""},
		{"reset", "\x1b[?2004h\x1b[>1u\x1bc", "", ""},
	} {
		s := observed(c.output)
		if got := string(s.Modes()); got != c.restored {
			t.Errorf("%s: restored with %q, want %q", c.name, got, c.restored)
		}
		if got := strings.TrimPrefix(string(s.Undo()), string(new(Screen).Undo())); got != c.undone {
			t.Errorf("%s: undone with %q, want %q", c.name, got, c.undone)
		}
	}
}

func TestModesOutliveTheHistory(t *testing.T) {
	const frame = "\x1b[1;1H\x1b[32m⠋ 世界\x1b[0m"
	replay := string(observed("\x1b[?2004h\x1b[?1049hfirst" + strings.Repeat(frame, 100_000)).Replay())
	drawing, alternate := strings.CutPrefix(replay, enterAlternate)
	drawing, paste := strings.CutSuffix(drawing, "\x1b[?2004h")
	if !alternate || !paste || len(drawing) > maxBlocks*blockBytes || len(drawing) < (maxBlocks-2)*blockBytes {
		t.Fatalf("alternate %v, paste %v, %d bytes of drawing", alternate, paste, len(drawing))
	}
	if start, _, _ := strings.Cut(drawing, frame); !regexp.MustCompile(`^(\x1b\[32m)?(⠋ 世界)?(\x1b\[0m)?$`).MatchString(start) {
		t.Errorf("the replay starts inside a sequence: %q", start)
	}
}

func TestReplayEndsWithAnUnfinishedSequence(t *testing.T) {
	if got := string(observed("\x1b[?2004hhi\x1b[3").Replay()); got != "hi\x1b[?2004h\x1b[3" {
		t.Errorf("got %q", got)
	}
	image := observed("hi\x1b]52;c;" + strings.Repeat("A", 1<<20))
	if got := string(image.Replay()); got != "hi"+unassignedString {
		t.Errorf("inside a long string, got %.40q", got)
	}
	if image.Observe([]byte("\x07there")); string(image.Replay()) != "hithere" {
		t.Errorf("after a long string, got %.40q", image.Replay())
	}
}

// FuzzReplay checks that a replay does not depend on how output was cut, and
// that it never holds a query.
func FuzzReplay(f *testing.F) {
	f.Add(strings.Join(queries, "é"), uint64(1))
	f.Add("\x1b[?1049h\x1b[>7u\x1b]0;t\x1b\x1b[6n\x1b(\x1b[c\u009b6n\x1b[1;\x186n", uint64(2))
	query := regexp.MustCompile(`\x1b\[[0-9;?>=]*[nct]|\x1b\[\?u|\x1b\][0-9;]*;\?|\x1b[PZ_]|[\x05\x{80}-\x{9f}]`)
	titleOrLink := regexp.MustCompile(`\x1b\][28];[^\x00-\x1f\x{80}-\x{9f}]*`)
	f.Fuzz(func(t *testing.T, output string, seed uint64) {
		output = strings.ToValidUTF8(output, "?") + "\x18"
		var pieces Screen
		random := rand.New(rand.NewPCG(seed, 0))
		for rest := []rune(output); len(rest) > 0; {
			n := 1 + random.IntN(min(len(rest), 9))
			pieces.Observe([]byte(string(rest[:n])))
			rest = rest[n:]
		}
		replay := observed(output).Replay()
		if len(output) < blockBytes && !bytes.Equal(replay, pieces.Replay()) {
			t.Errorf("whole %q, in pieces %q", replay, pieces.Replay())
		}
		if found := query.Find(titleOrLink.ReplaceAll(replay, nil)); found != nil || !utf8.Valid(replay) {
			t.Errorf("the replay %q holds %q", replay, found)
		}
	})
}

func BenchmarkObserve(b *testing.B) {
	output := []byte(strings.Repeat("\x1b[38;5;2m+\tif err != nil { return fmt.Errorf(\"reading: %w\", err) }\x1b[0m\r\n", 200))
	var s Screen
	b.SetBytes(int64(len(output)))
	for b.Loop() {
		s.Observe(output)
	}
}
