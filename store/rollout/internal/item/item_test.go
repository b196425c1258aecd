package item

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/record"
)

// FuzzItem checks that whatever two records hold, what is built of them is valid
// JSON with a type and an id.
func FuzzItem(f *testing.F) {
	paths, err := filepath.Glob("../../../../testdata/*/home/sessions/*/*/*/*.jsonl")
	if err != nil || len(paths) == 0 {
		f.Fatal("no recorded rollouts: ", err)
	}
	seen := map[string]bool{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		lines := strings.Split(string(text), "\n")
		for i, line := range lines[:len(lines)-1] {
			payload := rawjson.Value(line).Get("payload")
			sort := payload.Get("type").Text() + payload.Get("name").Text() + payload.Get("item").Get("type").Text()
			if !seen[sort] && len(line)+len(lines[i+1]) < 4<<10 {
				seen[sort] = true
				f.Add([]byte(line), []byte(lines[i+1]))
			}
		}
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var records []record.Record
		for _, line := range [][]byte{first, second} {
			if r := new(record.Parser).Parse(line); r.Kind != record.Other {
				records = append(records, r)
			}
		}
		for i := range records {
			for _, built := range []rawjson.Value{Build("id", records[:i+1]), Added("id", records[i:])} {
				if !jsontext.Value(built).IsValid() || !built.Get("type").IsString() || !built.Get("id").IsString() {
					t.Fatalf("built %s", built)
				}
			}
		}
	})
}
