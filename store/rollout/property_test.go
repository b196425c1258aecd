package rollout

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

// randomRecords returns records that name a few turns and ids over and over, so
// that they often reach back to each other.
func randomRecords(random *rand.Rand, count int) []string {
	records := make([]string, count)
	for i := range records {
		turn, id := fmt.Sprint("t", random.IntN(4)), []string{"a", "b", "item-2"}[random.IntN(3)]
		text := strings.Repeat("é", random.IntN(2)*random.IntN(skimSize)) + fmt.Sprint(i)
		choices := []string{
			started(turn), completed(turn), user(text), agent(text), thought(text), thought(text),
			event("turn_aborted", `"reason":"interrupted"`), event("turn_aborted", `"reason":"replaced","turn_id":`+quote(turn)),
			event("thread_rolled_back", fmt.Sprint(`"num_turns":`, random.IntN(2))), line("compacted", `"message":`+quote(text)),
			event("exited_review_mode", `"turn_id":`+quote(turn)), planItem(turn, id, text), planItem(turn, id, text),
			patchCall(id), patchEnd(id), patchEnd(id, `"turn_id":`+quote(turn)), commandEnd(id, "agent", text),
			call(id, "exec_command", `{"cmd":"ls"}`), call(id, "write_stdin", `{"session_id":7}`), output(id, running(text)),
			event("token_count"), "\n", agent(text)[:90], strings.TrimSpace(agent(text)), strings.Replace(user(text), "\n", "\r\n", 1),
		}
		records[i] = choices[random.IntN(len(choices))]
	}
	return records
}

// checkSteps appends text to a file up to each cut in turn. Every time, the index
// that has been extended must equal a new one. It returns the final turns.
func checkSteps(t *testing.T, path, text string, cuts func(from int) int) []fullTurn {
	t.Helper()
	cache := NewCache()
	overwrite(t, path, "")
	var got []fullTurn
	var tail Tail
	for from := 0; from < len(text); {
		to := min(cuts(from), len(text))
		appendTo(t, path, text[from:to])
		from = to
		got = read(t, cache, path, transcriptView)
		if want := read(t, NewCache(), path, transcriptView); !reflect.DeepEqual(want, got) {
			t.Fatalf("after %d bytes (-at once +in steps):\n%s", to, cmp.Diff(want, got))
		}
		tail = must(tail.Refresh(t.Context(), path))
		if want := must(Tail{}.Refresh(t.Context(), path)); want.Unfinished() != tail.Unfinished() || !want.StartedAt.Equal(tail.StartedAt) {
			t.Fatalf("after %d bytes the activity is not %v", to, want)
		}
	}
	return got
}

func TestAnIndexExtendedInStepsEqualsOneBuiltAtOnce(t *testing.T) {
	rounds := uint64(30)
	if long() {
		rounds = 3000
	}
	for seed := range rounds {
		random := rand.New(rand.NewPCG(seed, 0))
		records := randomRecords(random, 60)
		text := meta() + strings.Join(records, "")
		if seed%3 == 0 {
			text = paginated(records...)
		}
		plain := checkSteps(t, rolloutPath(t), text, func(from int) int {
			// Half of the cuts fall on or beside the end of a line.
			to := min(from+1+random.IntN(1500), len(text))
			if end := strings.IndexByte(text[to:], '\n'); end > 0 && random.IntN(2) == 0 {
				to += end - 1 + random.IntN(3)
			}
			return to
		})
		if compressed := read(t, NewCache(), writeCompressed(t, text), transcriptView); !reflect.DeepEqual(plain, compressed) {
			t.Fatalf("-plain +compressed:\n%s", cmp.Diff(plain, compressed))
		}
	}
}

func FuzzRollout(f *testing.F) {
	for _, path := range must(filepath.Glob("../../testdata/probes/home/sessions/*/*/*/*.jsonl")) {
		if text := must(os.ReadFile(path)); len(text) < 6<<10 {
			f.Add(string(text), uint16(len(text)/2))
		}
	}
	for seed := range uint64(20) {
		records := randomRecords(rand.New(rand.NewPCG(seed, 1)), 12)
		f.Add(meta()+strings.Join(records, ""), uint16(700))
		f.Add(paginated(records...), uint16(700))
	}
	path := rolloutPath(f)
	f.Fuzz(func(t *testing.T, text string, cut uint16) {
		checkSteps(t, path, text, func(from int) int {
			if from == 0 {
				return int(cut) + 1
			}
			return len(text)
		})
		if s := must(ReadSummary(t.Context(), path)); !utf8.ValidString(s.Preview + s.Cwd + s.Source) {
			t.Errorf("invalid UTF-8 in %+v", s)
		}
	})
}
