package text

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

func TestCutsKeepCharactersWhole(t *testing.T) {
	const s = "aé日😀z" // 1, 2, 3, 4 and 1 bytes; the emoji is two UTF-16 units
	for _, c := range []struct {
		name string
		cut  func(string, int) string
		want []string // by limit
	}{
		{"CutUTF16", CutUTF16, []string{"", "a", "aé", "aé日", "aé日", "aé日😀", s, s}},
		{"Head", Head, []string{"", "a", "a", "aé", "aé", "aé", "aé日", "aé日", "aé日", "aé日", "aé日😀", s, s}},
		{"Tail", Tail, []string{"", "z", "z", "z", "z", "😀z", "😀z", "😀z", "日😀z", "日😀z", "é日😀z", s, s}},
	} {
		for limit, want := range c.want {
			if got := c.cut(s, limit); got != want {
				t.Errorf("%s(%d) = %q, want %q", c.name, limit, got, want)
			}
		}
	}
	if FitsUTF16(s, 5) || !FitsUTF16(s, 6) {
		t.Errorf("FitsUTF16 does not measure %q as 6 units", s)
	}
}

var cleanCases = []struct{ name, in, plain, oneLine string }{
	{"clean", "naïve 日本語 😀", "naïve 日本語 😀", "naïve 日本語 😀"},
	{"white space", " a\t\n b\u00a0\u2028c ", " a\t\n b\u00a0\u2028c ", "a b c"},
	{"byte order mark", "\uFEFFa", "\uFEFFa", "a"},
	{"line ends", "a\r\nb\r\r\nc\rd", "a\nb\nc\nd", "a b c d"},
	{"colour", "\x1b[1;31mred\x1b[0m \x1b[38:2::1:2:3mx\x1b[m", "red x", "red x"},
	{"only an escape between spaces", "\x1b[2J a \x1b[?25l", " a ", "a"},
	{"title", "a\x1b]0;title\ab", "ab", "ab"},
	{"hyperlink", "\x1b]8;;http://x\x1b\\here\x1b]8;;\x1b\\", "here", "here"},
	{"device string", "a\x1bP+q544e\x1b\\b", "ab", "ab"},
	{"unterminated string", "a\x1b]0;b\nc", "a0;b\nc", "a0;b c"},
	{"eight-bit forms", "a\u009b31mb\u009d0;t\u009cc\u0085d", "abcd", "abcd"},
	{"short sequences", "a\x1b(Bb\x1bcc\x1b7d", "abcd", "abcd"},
	{"escape within an escape", "\x1b\x1b[31m[31ma", "[31ma", "[31ma"},
	{"cut short", "a\x1b[3", "a", "a"},
	{"escape before a character", "\x1b日\x1b", "日", "日"},
	{"controls", "a\x00\a\b\x7fb", "ab", "ab"},
	{"invalid byte", "a\x9b\xffb\uFFFD", "a\uFFFD\uFFFDb\uFFFD", "a\uFFFD\uFFFDb\uFFFD"},
}

func TestCleaning(t *testing.T) {
	for _, c := range cleanCases {
		if got := Plain(c.in); got != c.plain {
			t.Errorf("%s: Plain = %q, want %q", c.name, got, c.plain)
		}
		if got := OneLine(c.in, 500); got != c.oneLine {
			t.Errorf("%s: OneLine = %q, want %q", c.name, got, c.oneLine)
		}
	}
}

func TestWithoutBidi(t *testing.T) {
	if got, want := WithoutBidi("a\u202Eb\u2066c\u2069 … שלום\u200F"), "abc … שלום\u200F"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCleanTextIsNotCopied(t *testing.T) {
	s := strings.Repeat("some words ", 20) + "end"
	if n := testing.AllocsPerRun(10, func() { s = WithoutBidi(Plain(OneLine(s, 500))) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzCleaning(f *testing.F) {
	for _, c := range cleanCases {
		f.Add(c.in, uint8(3))
	}
	f.Fuzz(func(t *testing.T, s string, limit uint8) {
		plain := Plain(s)
		steers := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
		if !utf8.ValidString(plain) || strings.ContainsFunc(plain, steers) || Plain(plain) != plain {
			t.Errorf("Plain = %q", plain)
		}
		whole, cut := OneLine(s, len(s)), OneLine(s, int(limit))
		if !utf8.ValidString(whole) || strings.ContainsFunc(whole, unicode.IsControl) || strings.TrimSpace(whole) != whole {
			t.Errorf("OneLine = %q", whole)
		}
		if cut != CutUTF16(whole, int(limit)) || len(utf16.Encode([]rune(cut))) > int(limit) {
			t.Errorf("OneLine to %d = %q, of %q", limit, cut, whole)
		}
	})
}

func BenchmarkPlain(b *testing.B) {
	for name, line := range map[string]string{
		"clean":    "ok  \tcodex-node/store\t0.412s\n",
		"coloured": "\x1b[32mok\x1b[0m  \tcodex-node/store\t0.412s\r\n",
	} {
		s := strings.Repeat(line, 4096)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(s)))
			for b.Loop() {
				Plain(s)
			}
		})
	}
}

// FuzzFold checks that the Unicode forms of a text fold alike.
func FuzzFold(f *testing.F) {
	for _, seed := range []string{"Plain", "İstanbul ǅ ΟΔΟΣ", "cafe\u0301 J\u030c", "한국어"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		if !utf8.ValidString(s) || len(s) > 30 { // the library breaks up a longer run of accents
			return
		}
		if folded, apart := Fold(s), Fold(norm.NFD.String(s)); folded != apart {
			t.Errorf("%+q folds to %+q, but with its accents apart to %+q", s, folded, apart)
		}
	})
}
