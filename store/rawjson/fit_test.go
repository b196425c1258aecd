package rawjson

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

func fitStrings(t *testing.T, in map[string]string, budget int) map[string]string {
	t.Helper()
	v, err := json.Marshal(in)
	if err != nil {
		t.Fatal(err)
	}
	out, cut := Fit(v, budget)
	if !cut || len(out) > budget {
		t.Fatalf("cut = %v, %d bytes for a budget of %d", cut, len(out), budget)
	}
	var got map[string]string
	if err := json.Unmarshal(out, &got); err != nil {
		t.Fatal(err)
	}
	return got
}

// originalLength adds what a string's mark says was left out to what is there.
func originalLength(s string) int {
	rest, leftOut := splitMark([]byte(s))
	return len(rest) + int(leftOut)
}

func TestFitLeavesAValueThatFits(t *testing.T) {
	v := jsontext.Value(`{"a":"` + strings.Repeat("x", 1000) + `"}`)
	if out, cut := Fit(v, len(v)); cut || !bytes.Equal(out, v) {
		t.Errorf("Fit = %s, %v", out, cut)
	}
}

func TestFitCutsTheLargestStringsFirst(t *testing.T) {
	in := map[string]string{"small": strings.Repeat("s", 2000), "large": strings.Repeat("l", 50_000)}
	got := fitStrings(t, in, 10_000)
	if got["small"] != in["small"] {
		t.Error("the small string was cut")
	}
	if n := len(got["large"]); n < 7800 || originalLength(got["large"]) != 50_000 {
		t.Errorf("the large string has %d bytes and ends in %q", n, got["large"][n-40:])
	}
}

func TestFitCutsImagesAndOutputBeforeProse(t *testing.T) {
	in := map[string]string{
		"text":             strings.Repeat("t", 60_000),
		"aggregatedOutput": strings.Repeat("o", 50_000),
		"url":              "data:image/png;base64," + strings.Repeat("A", 40_000),
	}
	got := fitStrings(t, in, 70_000)
	if got["text"] != in["text"] {
		t.Error("the prose was cut")
	}
	if len(got["url"]) > dataURLKeep+maxMark || len(got["aggregatedOutput"]) < 9000 {
		t.Errorf("kept %d bytes of the image and %d of the output", len(got["url"]), len(got["aggregatedOutput"]))
	}
}

func TestASecondCutCountsTheFirst(t *testing.T) {
	got := fitStrings(t, fitStrings(t, map[string]string{"a": strings.Repeat("x", 90_000)}, 9000), 900)
	if n := originalLength(got["a"]); n != 90_000 {
		t.Errorf("the mark accounts for %d bytes: %q", n, got["a"])
	}
}

func TestFitDropsEntriesWhenStringsAreNotEnough(t *testing.T) {
	members := make([]string, 50_000)
	for i := range members {
		members[i] = fmt.Sprintf(`"k%d":1`, i)
	}
	for name, c := range map[string]struct{ value, ending string }{
		"numbers": {"[" + strings.Repeat("1,", 50_000) + "1]", ` entries left out]"]`},
		"objects": {"[" + strings.Repeat(`{"a":"]"},`, 50_000) + "{}]", ` entries left out]"}]`},
		"map":     {"{" + strings.Join(members, ",") + "}", ` entries left out]":null}`},
	} {
		out, cut := Fit(jsontext.Value(`{"list":`+c.value+`,"id":"kept"}`), 5000)
		if !cut || len(out) > 5000 || !out.IsValid() || !bytes.HasSuffix(out, []byte(c.ending+`,"id":"kept"}`)) {
			t.Errorf("%s: %d bytes, ending in %s", name, len(out), out[len(out)-80:])
		}
	}
}

func TestStreamStaysNearItsBudget(t *testing.T) {
	const budget = 100_000
	s := NewStream(budget)
	s.feed([]byte(`{"text":"first","images":[`))
	for range 5000 {
		s.feed([]byte(`"` + strings.Repeat("A", 5000) + `",`))
	}
	s.feed([]byte(`""],"id":"last"}`))
	var got struct {
		Text   string   `json:"text"`
		Images []string `json:"images"`
		ID     string   `json:"id"`
	}
	if err := json.Unmarshal(s.Value(), &got); err != nil {
		t.Fatal(err)
	}
	mark := fmt.Sprintf("… [%d entries left out]", 5001-len(got.Images)+1)
	if got.Text != "first" || got.ID != "last" || got.Images[len(got.Images)-1] != mark || cap(s.out) > 2*budget {
		t.Errorf("text %q, id %q, mark %q, %d bytes held", got.Text, got.ID, got.Images[len(got.Images)-1], cap(s.out))
	}
}

func TestStreamRefusesWhatItCannotShorten(t *testing.T) {
	for name, in := range map[string]string{
		"torn string": `{"a":"b`,
		"torn object": `{"a":"b"`,
		"one number":  strings.Repeat("1", 2*maxOverrun),
		"nesting":     strings.Repeat("[", 2*maxOverrun) + strings.Repeat("]", 2*maxOverrun),
	} {
		s := NewStream(100)
		s.feed([]byte(in))
		if s.Value() != nil {
			t.Errorf("%s: got a value", name)
		}
	}
}

// checkCuts holds for any valid value: the results are valid, and a Stream's
// does not depend on how its input is split.
func checkCuts(t *testing.T, v jsontext.Value, budget, piece int) {
	t.Helper()
	// Two long names can be cut to the same text.
	lenient := jsontext.AllowDuplicateNames(true)
	if out, cut := Fit(v, budget); !out.IsValid(lenient) || cut != (len(out) < len(v)) {
		t.Fatalf("Fit(%s, %d) = %s, %v", v, budget, out, cut)
	}
	whole, split := NewStream(budget), NewStream(budget)
	whole.feed(v)
	for part := range slices.Chunk(v, piece) {
		split.feed(part)
	}
	if !bytes.Equal(whole.Value(), split.Value()) || len(v) < maxOverrun && !whole.Value().IsValid(lenient) {
		t.Fatalf("%s streamed as %s, and in pieces of %d as %s", v, whole.Value(), piece, split.Value())
	}
}

func TestCutsSplitNoCharacterOrEscape(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	atoms := []string{"a", "é", "€", "😀", `\n`, `\\`, `\"`, `\u00e9`, `\ud83d\ude00`, `\uD83D\uDE00`, "],"}
	for range 2000 {
		var texts []string
		for range 1 + random.IntN(4) {
			var text strings.Builder
			for range random.IntN(300) {
				text.WriteString(atoms[random.IntN(len(atoms))])
			}
			texts = append(texts, `"`+text.String()+`"`)
		}
		v, budget := jsontext.Value("["+strings.Join(texts, ",")+"]"), 250+random.IntN(2000)
		checkCuts(t, v, budget, 1+random.IntN(9))
		if out, _ := Fit(v, budget); len(out) > budget {
			t.Fatalf("Fit(%s, %d) has %d bytes", v, budget, len(out))
		}
	}
}

func FuzzCut(f *testing.F) {
	f.Add([]byte(`{"a":["`+strings.Repeat(`\ud83d\ude00\\`, 40)+`",{"b":[1,2]},3]}`), uint16(20), uint8(3))
	f.Add([]byte(`"data:image/png;base64,`+strings.Repeat("A", 300)+`… [7 bytes left out]"`), uint16(0), uint8(0))
	f.Add([]byte(`],"\`), uint16(0), uint8(1))
	f.Fuzz(func(t *testing.T, v []byte, budget uint16, piece uint8) {
		if jsontext.Value(v).IsValid() {
			checkCuts(t, v, int(budget), int(piece)+1)
			return
		}
		s := NewStream(int(budget))
		s.feed(v)
		if len(s.Value()) > int(budget)+maxOverrun+minKeep+2*maxMark {
			t.Fatalf("%d bytes for a budget of %d", len(s.Value()), budget)
		}
	})
}

func BenchmarkFit(b *testing.B) {
	v := jsontext.Value("[" + strings.Repeat(`"`+strings.Repeat(`some output\n`, 20_000)+`",`, 100) + "0]")
	b.SetBytes(int64(len(v)))
	for b.Loop() {
		Fit(v, 1<<20)
	}
}
