package threads

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"codex-node/store/rawjson"
	"codex-node/store/storetest"
)

const (
	pasteOnly  = "# Files mentioned by the user:\n\n## Long brief: /h/pasted-text.txt\n\n## My request for Codex:\n"
	delegation = "<codex_delegation><source_thread_id>t</source_thread_id><input>Port the parser</input></codex_delegation>"
)

func wantTitles(t *testing.T, list *List, query Query, want ...string) {
	t.Helper()
	var got []string
	for _, thread := range all(t, list, query) {
		got = append(got, thread.Title)
		byID, err := list.Thread(t.Context(), thread.ID)
		if err != nil || byID.Title != thread.Title {
			t.Errorf("%q by its id: %+v, %v", thread.Title, byID, err)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func blank(home *storetest.Home, id string) {
	home.Exec("UPDATE threads SET title = iif(title = preview, '', title), first_user_message = '', preview = '' WHERE id = ?", id)
}

func appendLines(t *testing.T, path string, lines ...string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	check(t, err)
	_, err = file.WriteString(strings.Join(lines, "\n") + "\n")
	check(t, errors.Join(err, file.Close()))
}

func TestThreadsWithTurnsAndNoPreview(t *testing.T) {
	for _, version := range []string{"0.143.0", "0.154.0", "0.177.4"} {
		for _, noRow := range []bool{false, true} {
			t.Run(fmt.Sprint(version, noRow), func(t *testing.T) {
				home := storetest.NewVersion(t, version)
				add := func(thread storetest.Thread) storetest.Thread {
					thread.NoRow = noRow
					thread = home.Add(thread)
					blank(home, thread.ID)
					return thread
				}
				add(storetest.Thread{Preview: pasteOnly})
				home.Add(storetest.Thread{Preview: "Plain"})
				add(storetest.Thread{Preview: pasteOnly, Archived: true})
				add(storetest.Thread{Preview: pasteOnly, Source: "exec"})
				add(storetest.Thread{Preview: pasteOnly, Originator: "openclaw"})
				empty := add(storetest.Thread{Name: "No turn", Turns: []storetest.Turn{}})
				created := add(storetest.Thread{Turns: []storetest.Turn{}})
				appendLines(t, created.Path, `{"type":"event_msg","payload":{"type":"item_completed","turn_id":"t","item":`+
					`{"type":"FunctionCallOutput","id":"i","name":"create_thread","output":`+string(rawjson.Quote(delegation))+`}}}`)
				home.Add(storetest.Thread{Preview: delegation + "\n", NoRow: noRow})

				list := serve(t, home.Dir)
				wantTitles(t, list, Query{Expected: 1}, "Port the parser", "Port the parser", "Plain", "Pasted text: Long brief")
				wantTitles(t, list, Query{Title: "BRIEF"}, "Pasted text: Long brief")
				if _, err := list.Thread(t.Context(), empty.ID); !errors.Is(err, ErrNotListed) {
					t.Errorf("a thread with no turn gave %v", err)
				}
			})
		}
	}
}

// More than a batch of blank rows are read by another query than a few are.
func TestManyBlankRowsTakeTheirPlaces(t *testing.T) {
	for _, version := range []string{"0.143.0", "0.177.4"} {
		home := storetest.NewVersion(t, version)
		var want []string
		hidden := func(i int) bool { return i%7 == 0 }
		ids := home.AddMany(5*MaxBatch, func(i int) storetest.Thread {
			// Threads share their times, so that batches end among equals.
			return storetest.Thread{Archived: hidden(i), Recency: time.Unix(1_700_000_000+int64(i/5), 0)}
		})
		for i, id := range slices.Backward(ids) {
			if !hidden(i) {
				want = append(want, id)
			}
		}
		home.Exec("UPDATE threads SET preview = '' WHERE rowid % 3 = 0 OR rowid <= ?1 OR rowid BETWEEN 2 * ?1 AND 4 * ?1", MaxBatch/2)

		list := open(t, home.Dir)
		wantListed(t, list, want...)
		listed := all(t, list, Query{})
		for n := 0; n < len(want); n += 37 {
			home.Exec("UPDATE threads SET tokens_used = tokens_used + 1 WHERE rowid = 1")
			var got []string
			for _, thread := range all(t, list, Query{After: listed[n].Position, Expected: 1}) {
				got = append(got, thread.ID)
			}
			if !slices.Equal(got, want[n+1:]) {
				t.Fatalf("%s: %d threads follow number %d, want %d", version, len(got), n, len(want)-n-1)
			}
		}
	}
}

func TestBlankRowIsFollowed(t *testing.T) {
	home := storetest.New(t)
	id := home.Add(storetest.Thread{Turns: []storetest.Turn{}}).ID
	blank(home, id)
	home.Add(storetest.Thread{Preview: "Plain"})
	list := serve(t, home.Dir)
	wantTitles(t, list, Query{}, "Plain")
	home.AddTurn(id, storetest.Turn{Prompt: pasteOnly})
	wantTitles(t, list, Query{}, "Pasted text: Long brief", "Plain")
	home.AddTurn(id, storetest.Turn{Prompt: pasteOnly})
	home.Revert(id, 1)
	wantTitles(t, list, Query{}, "Pasted text: Long brief", "Plain")
	home.Exec("UPDATE threads SET name = 'Named', recency_at_ms = 1 WHERE id = ?", id)
	wantTitles(t, list, Query{}, "Plain", "Named")
	home.Exec("UPDATE threads SET name = NULL, preview = 'Typed' WHERE id = ?", id)
	wantTitles(t, list, Query{}, "Plain", "Typed")
	home.Exec("UPDATE threads SET archived = 1 WHERE id = ?", id)
	wantTitles(t, list, Query{}, "Plain")
}

func TestRolloutsAreDatedByTheirRecords(t *testing.T) {
	const id = "01a00000-0000-7000-8000-000000000001"
	at := func(hour int) time.Time { return time.Date(2026, 3, 1, hour, 0, 0, 0, time.UTC) }
	line := func(hour int, kind, payload string) string {
		return fmt.Sprintf(`{"timestamp":%q,"type":%q,"payload":{%s}}`, at(hour).Format(time.RFC3339), kind, payload)
	}
	event := func(hour int, name string) string {
		return line(hour, "event_msg", `"type":"`+name+`","turn_id":"t","message":"Hello"`)
	}
	header := line(1, "session_meta", `"id":"`+id+`","timestamp":"2026-03-01T01:00:00Z"`)
	model := line(4, "turn_context", `"model":"latest"`)
	bulk := line(6, "response_item", `"type":"reasoning","text":"`+strings.Repeat("x", 300<<10)+`"`)
	for name, lines := range map[string][]string{
		"turns": {
			header, event(2, "task_started"), line(2, "turn_context", `"model":"first"`), event(2, "user_message"), event(3, "task_complete"),
			event(4, "task_started"), model, bulk, event(6, "user_message"), event(7, "task_complete"), `{"timestamp":"2026-03-01T0`,
		},
		"only messages": {header, event(2, "user_message"), event(4, "user_message"), model, bulk, event(7, "agent_message")},
	} {
		for _, suffix := range []string{"", ".zst"} {
			dir := t.TempDir()
			path := filepath.Join(dir, "sessions", "rollout-2026-03-01T01-00-00-"+id+".jsonl"+suffix)
			data := []byte(strings.Join(lines, "\n"))
			if suffix != "" {
				data = zstd.EncodeTo(nil, data)
			}
			check(t, os.Mkdir(filepath.Dir(path), 0o700))
			check(t, os.WriteFile(path, data, 0o600))
			got := all(t, open(t, dir), Query{})[0]
			if got.RecencyMs != at(4).UnixMilli() || !got.UpdatedAt().Equal(at(7)) || got.CreatedMs != at(1).UnixMilli() || got.Model != "latest" {
				t.Errorf("%s%s: got %+v with the model %q", name, suffix, got, got.Model)
			}
		}
	}
}

func TestRecordedRolloutsAreDatedAsTheirRows(t *testing.T) {
	for _, name := range []string{"v0.143.0", "v0.154.0", "v0.177.4", "upgraded"} {
		dir := storetest.Recorded(t, name)
		copied := t.TempDir()
		check(t, os.CopyFS(filepath.Join(copied, "sessions"), os.DirFS(filepath.Join(dir, "sessions"))))
		rowless, compared := open(t, copied), 0
		for _, want := range all(t, open(t, dir), Query{}) {
			got, err := rowless.Thread(t.Context(), want.ID)
			if err != nil || strings.Contains(got.File, "_") {
				continue // a revert drops the turn that the row is dated by
			}
			compared++
			if off := time.Duration(got.RecencyMs-want.RecencyMs) * time.Millisecond; off.Abs() > time.Second {
				t.Errorf("%s: %q is dated %v from its row", name, want.Title, off)
			}
			if got.Model != "" && got.Model != want.Model {
				t.Errorf("%s: %q has the model %q, and its row %q", name, want.Title, got.Model, want.Model)
			}
		}
		if compared < 5 {
			t.Errorf("%s: only %d threads were compared", name, compared)
		}
	}
}

func TestFiltersMatchAsPeopleExpect(t *testing.T) {
	home := storetest.New(t)
	home.Add(storetest.Thread{Preview: "On WSL", Cwd: "/mnt/c/users/dev/notes"})
	home.Add(storetest.Thread{Preview: "Re\u0301sume\u0301", Cwd: "/mnt/c/Users/Dev", NoRow: true})
	home.Add(storetest.Thread{Preview: "Beside", Cwd: "/mnt/c/Users/Devon"})
	list := open(t, home.Dir)
	wantTitles(t, list, Query{Cwd: "/mnt/c/Users/Dev/Notes"}, "On WSL")
	wantTitles(t, list, Query{Cwd: "/mnt/c/Users/Dev"}, "Re\u0301sume\u0301")
	wantTitles(t, list, Query{Cwd: "/mnt/c/Users/Dev", Subfolders: true}, "Re\u0301sume\u0301", "On WSL")
	wantTitles(t, list, Query{Title: "r\u00e9sum\u00e9"}, "Re\u0301sume\u0301")
}

func TestUnreadableRolloutsAreCounted(t *testing.T) {
	home := storetest.New(t)
	home.Add(storetest.Thread{})
	home.Add(storetest.Thread{NoRow: true, Turns: []storetest.Turn{}})
	want := []string{filepath.Join(home.Dir, "sessions", "rollout-2025-04-20-a.json")}
	for _, noRow := range []bool{false, true} {
		want = append(want, home.Add(storetest.Thread{NoRow: noRow}).Path)
	}
	for _, path := range want {
		check(t, os.WriteFile(path, []byte("junk\n"), 0o600))
	}
	noEvents := home.Add(storetest.Thread{NoRow: true, Turns: []storetest.Turn{}}).Path
	appendLines(t, noEvents, `{"type":"response_item","payload":{"type":"message","role":"assistant"}}`)
	notZstd := home.Add(storetest.Thread{NoRow: true}).Path
	check(t, os.Rename(notZstd, notZstd+".zst"))
	want = slices.Sorted(slices.Values(append(want, noEvents, notZstd)))
	if diff := cmp.Diff(want, open(t, home.Dir).Diagnose(t.Context()).Unreadable); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
