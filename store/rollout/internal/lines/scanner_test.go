package lines

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestRangesThatMeetSeeEveryLineOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	sizes := []int{0, 1, 50, headSize - 2, headSize - 1, headSize, 2*headSize + 3}
	for range 40 {
		var want []string
		var cuts []int64
		size := int64(0)
		for i := range 12 {
			want = append(want, strings.Repeat(string(rune('a'+i)), sizes[random.IntN(len(sizes))])+"\n")
			size += int64(len(want[i]))
			cuts = append(cuts, size-1+random.Int64N(3), random.Int64N(size))
		}
		want = append(want, "no line feed")
		path := filepath.Join(t.TempDir(), "rollout.jsonl")
		if err := os.WriteFile(path, []byte(strings.Join(want, "")), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}

		cuts = append(cuts, 0, file.Info.Size())
		slices.Sort(cuts)
		var got []string
		offset := int64(0)
		for i := range cuts[1:] {
			scanner := file.Text(t.Context()).Scan(cuts[i], cuts[i+1])
			for scanner.Next() {
				line, _ := scanner.Line()
				got = append(got, string(line))
				if span := scanner.Finish(); span != (Span{offset, int64(len(line))}) {
					t.Fatalf("the line of %d bytes at %d lies at %+v", len(line), offset, span)
				}
				offset += int64(len(line))
			}
			scanner.Close()
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %d lines of %d with the cuts %v", len(got), len(want), cuts)
		}
		file.Close()
	}
}
