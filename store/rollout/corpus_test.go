package rollout

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"codex-node/store/storetest"
)

// A recording is a Codex home with the answers that Codex gave for it.
type recording struct {
	dir string
	// files holds the rollouts by the last id in their names, and newest the last of
	// each thread's rollouts.
	files, newest map[string]string
	labels        map[string]jsontext.Value
}

func eachRecording(t *testing.T, test func(*testing.T, recording)) {
	homes := must(filepath.Glob("../../testdata/*/home"))
	if len(homes) == 0 {
		t.Fatal("no recorded homes")
	}
	if more := os.Getenv("CODEX_NODE_CORPUS"); more != "" {
		homes = append(homes, must(filepath.Glob(filepath.Join(more, "*", "home")))...)
	}
	for _, home := range homes {
		r := recording{dir: filepath.Dir(home), files: map[string]string{}, newest: map[string]string{}}
		if filepath.Base(r.dir) == "probes" {
			home = storetest.Recording{Name: "probes", Dir: r.dir}.CopyAsCodexRead(t)
		}
		err := filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
			if name, _, _ := strings.Cut(filepath.Base(path), ".jsonl"); strings.HasPrefix(name, "rollout-") {
				thread, _, _ := strings.Cut(name, "_")
				r.files[name[len(name)-36:]], r.newest[thread[len(thread)-36:]] = path, path
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range r.files {
			// Codex knows a file by the id in its header, should its name have another.
			if header, err := ReadHeader(t.Context(), path); err == nil && r.newest[header.ID] == "" {
				r.newest[header.ID] = path
			}
		}
		for _, name := range []string{"labels.json", "golden/labels.json"} {
			if text, err := os.ReadFile(filepath.Join(r.dir, name)); err == nil {
				if err := json.Unmarshal(text, &r.labels); err != nil {
					t.Fatal(err)
				}
			}
		}
		t.Run(filepath.Base(r.dir), func(t *testing.T) { test(t, r) })
	}
}

// answers returns the files that hold turns as the newest Codex gives them, by thread id.
func (r recording) answers() map[string]string {
	files := map[string]string{}
	for _, folder := range []string{"turns", "turns-unlisted", "newest/turns"} {
		for _, path := range must(filepath.Glob(filepath.Join(r.dir, "golden", folder, "*.json"))) {
			files[strings.TrimSuffix(filepath.Base(path), ".json")] = path
		}
	}
	return files
}

// An answeredTurn is a turn as Codex's app server writes it.
type answeredTurn struct {
	ID           string           `json:"id"`
	Status       string           `json:"status"`
	Error        jsontext.Value   `json:"error"`
	StartedAt    *int64           `json:"startedAt"`
	CompletedAt  *int64           `json:"completedAt"`
	DurationMs   *int64           `json:"durationMs"`
	RootTurnID   *string          `json:"rootTurnId"`
	ClientTurnID *string          `json:"clientTurnId"`
	Items        []jsontext.Value `json:"items"`
}

// asAnswered returns turns newest first, and unfinished ones as another process sees them.
func asAnswered(turns []fullTurn) []answeredTurn {
	var answer []answeredTurn
	for _, t := range slices.Backward(turns) {
		a := answeredTurn{
			t.ID, strings.Replace(t.Status, InProgress, Interrupted, 1), t.Error,
			t.StartedAt, t.CompletedAt, t.DurationMs, t.RootTurnID, t.ClientTurnID, nil,
		}
		for _, item := range t.Items {
			a.Items = append(a.Items, item.JSON)
		}
		answer = append(answer, a)
	}
	return answer
}

// comparableAnswer hides what is free to differ: null fields, and the N of rollout-N.
func comparableAnswer(turns []answeredTurn) any {
	for i := range turns {
		if strings.HasPrefix(turns[i].ID, "rollout-") {
			turns[i].ID = "rollout-N"
		}
	}
	return decoded(must(json.Marshal(turns)))
}

// lineage joins the turns of a paginated rollout to those that it inherits.
func (r recording) lineage(t *testing.T, path string, end int64) []fullTurn {
	var turns []fullTurn
	if base := must(ReadHeader(t.Context(), path)).Base; base != nil {
		turns = r.lineage(t, r.files[base.RolloutID], base.EndOrdinal)
	}
	h := open(t, NewCache(), path)
	defer h.Close()
	for _, own := range turnsOf(t, h, func(it Item) bool { return it.Listed() && it.Ordinal < end }) {
		if own.Ordinal >= end {
			break
		}
		if at := slices.IndexFunc(turns, func(t fullTurn) bool { return t.ID == own.ID }); at >= 0 {
			own.Items = append(turns[at].Items, own.Items...)
			turns = slices.Delete(turns, at, at+1)
		}
		turns = append(turns, own)
	}
	return turns
}

func TestTurnsEqualCodexsAnswers(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		compared := 0
		for id, golden := range r.answers() {
			text, label := must(os.ReadFile(golden)), string(r.labels[id])
			if jsontext.Value(text).Kind() == '{' {
				continue // Codex refuses the file: see TestFilesThatCodexRefusesAreServed
			}
			var want []answeredTurn
			if err := json.Unmarshal(text, &want); err != nil {
				t.Fatal(err)
			}
			turns := read(t, NewCache(), r.newest[id], codexView)
			if header := must(ReadHeader(t.Context(), r.newest[id])); header.Base != nil {
				turns = r.lineage(t, r.newest[id], 1<<62)
			}
			got := asAnswered(turns)
			if strings.Contains(label, "hook-prompt-without-id") {
				sameHookIDs(got, want)
			}
			if version := filepath.Base(r.dir); strings.HasPrefix(version, "v0.") && version < "v0.177" {
				dropNewerFields(got, want)
			}
			if diff := cmp.Diff(comparableAnswer(want), comparableAnswer(got)); diff != "" {
				t.Errorf("%s %s (-Codex +ours):\n%s", id, label, diff)
			}
			compared++
		}
		if compared == 0 {
			t.Error("nothing was compared")
		}
	})
}

// sameHookIDs removes the ids that Codex makes up anew for each request.
func sameHookIDs(answers ...[]answeredTurn) {
	for _, turn := range slices.Concat(answers...) {
		for i, item := range turn.Items {
			if bytes.Contains(item, []byte(`"hookPrompt"`)) {
				turn.Items[i] = without(item, "id")
			}
		}
	}
}

// dropNewerFields removes what rollouts hold, but only Codex 0.177 has in its answers.
func dropNewerFields(answers ...[]answeredTurn) {
	for _, turns := range answers {
		for i := range turns {
			turns[i].RootTurnID = nil
			for j, item := range turns[i].Items {
				turns[i].Items[j] = without(item, "startedAtMs", "completedAtMs")
			}
		}
	}
}

func without(object jsontext.Value, names ...string) jsontext.Value {
	members := decoded(object).(map[string]any)
	for _, name := range names {
		delete(members, name)
	}
	return must(json.Marshal(members, json.Deterministic(true)))
}

func TestFilesThatCodexRefusesAreServed(t *testing.T) {
	const one = "t1 completed item-1 item-2"
	want := map[string]string{
		"bytes-bom-first":                   one,
		"bytes-cut-inside-character":        one + "; t2 inProgress",
		"bytes-invalid-utf8-message":        "t1 completed item-1 item-2 item-3; t2 completed item-4 item-5",
		"bytes-invalid-utf8-skipped-record": one + "; t2 completed item-3 item-4; t3 completed item-5 item-6; rollout-14 completed item-7",
		"head-empty-file":                   "",
		"head-no-meta":                      one,
		"head-no-originator":                "rollout-1 completed item-1 item-2",
		"head-unknown-history-mode":         "rollout-1 completed item-1 item-2",
	}
	eachRecording(t, func(t *testing.T, r recording) {
		for id, label := range r.labels {
			if outline, ok := want[strings.Trim(string(label), `"`)]; ok {
				wantOutline(t, NewCache(), r.newest[id], outline)
				delete(want, strings.Trim(string(label), `"`))
			}
		}
	})
	if len(want) > 0 {
		t.Errorf("not found: %v", want)
	}
}

func TestTranscriptsOnlyAddToCodexsItems(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		for _, path := range r.files {
			cache := NewCache()
			transcript := read(t, cache, path, transcriptView)
			for i := range transcript {
				transcript[i].Items = slices.DeleteFunc(transcript[i].Items, func(item fullItem) bool {
					return strings.HasPrefix(item.ID, "added-")
				})
			}
			// A call stands where it began, and Codex lists it where it ended.
			answer := read(t, cache, path, codexView)
			for _, turn := range slices.Concat(transcript, answer) {
				slices.SortFunc(turn.Items, func(a, b fullItem) int { return strings.Compare(a.ID, b.ID) })
			}
			if got, want := outline(transcript), outline(answer); got != want {
				t.Errorf("%s:\ngot  %s\nwant %s", path, got, want)
			}
		}
	})
}

func TestTheIndexTellsMessagesFromOtherItems(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		messages := 0
		for _, path := range r.files {
			for _, turn := range read(t, NewCache(), path, transcriptView) {
				for _, item := range turn.Items {
					said := item.Type == "userMessage" || item.Type == "agentMessage"
					if item.Message != said {
						t.Errorf("%s: Message is %t for %.200s", path, item.Message, item.JSON)
					}
					if said {
						messages++
					}
				}
			}
		}
		if messages == 0 {
			t.Error("there are no messages")
		}
	})
}

func TestSummariesEqualCodexsRows(t *testing.T) {
	type row struct {
		ID         string `json:"id"`
		Preview    string `json:"preview"`
		CLIVersion string `json:"cliVersion"`
		Mode       string `json:"historyMode"`
		Source     any    `json:"source"`
		CreatedAt  int64  `json:"createdAt"`
	}
	eachRecording(t, func(t *testing.T, r recording) {
		var rows []row
		if err := json.Unmarshal(must(os.ReadFile(filepath.Join(r.dir, "golden", "threads.json"))), &rows); err != nil {
			t.Fatal(err)
		}
		for _, want := range rows {
			s := must(ReadSummary(t.Context(), r.newest[want.ID]))
			if s.Base != nil || strings.Contains(filepath.Base(r.newest[want.ID]), "_") {
				continue // a fork or a revert has its preview from another file
			}
			if want.CLIVersion == "" { // Codex reads nothing of a header that lacks a field
				s.ID, s.CLIVersion, s.Source, s.CreatedAt = want.ID, "", "vscode", time.Unix(want.CreatedAt, 0)
			}
			got := row{s.ID, s.Preview, s.CLIVersion, s.HistoryMode, s.Source, s.CreatedAt.Unix()}
			if strings.HasPrefix(s.Source, "{") {
				got.Source = decoded([]byte(s.Source))
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s (-Codex +ours):\n%s", r.labels[want.ID], diff)
			}
		}
	})
}
