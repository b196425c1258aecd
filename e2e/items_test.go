//go:build e2e

package e2e

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"codex-node/e2e/codex"
	"codex-node/e2e/node"
	"codex-node/e2e/peers"
	"codex-node/e2e/proc"
	"codex-node/store/storetest"
)

// A recorder has the real Codex write one thread.
type recorder struct {
	*codex.AppServer
	t      *testing.T
	home   *codex.Home
	thread string
}

// begin starts a turn in which the model takes those steps.
func (r recorder) begin(prompt string, steps ...codex.Step) {
	r.home.Model.Script(prompt, append(steps, codex.Answer("Done."))...)
	check(r.t, r.BeginTurn(r.thread, prompt))
}

func (r recorder) wait() { check(r.t, r.WaitTurn(r.thread)) }

func (r recorder) turn(prompt string, steps ...codex.Step) {
	r.begin(prompt, steps...)
	r.wait()
}

// deliver has a turn run for a request that is not the user's.
func (r recorder) deliver(tool, request string) {
	output := codex.Params{"name": tool, "namespace": "codex_app", "output": request}
	check(r.t, r.Call("turn/start", codex.Params{"threadId": r.thread, "input": []codex.Params{}, "toolOutput": output}, nil))
	r.wait()
}

// A scene is some turns that must read the same in both history modes and after migration.
type scene struct {
	name string
	// thread has further parameters of thread/start.
	thread codex.Params
	play   func(recorder)
	// want is in the transcript in this order, and each only once.
	want []string
	// differs says that Codex itself records it differently in the two modes.
	differs bool
}

var scenes = []scene{
	{
		name: "commands and patches",
		play: func(r recorder) {
			r.turn("Build it", codex.Think("Looking around"), codex.Shell("expr 4000 + 1"), codex.Think("Trying another"), codex.Shell("expr 4000 + 2; exit 3"),
				codex.Patch("*** Add File: a.txt\n+first line"), codex.Patch("*** Update File: a.txt\n@@\n-first line\n+second line"),
				codex.Patch("*** Update File: absent.txt\n@@\n-x\n+y"), codex.Search("how to build"), codex.Call("no_such_tool", codex.Params{}))
			check(r.t, r.Call("thread/shellCommand", codex.Params{"threadId": r.thread, "command": "expr 4000 + 3"}, nil))
			r.wait()
			r.turn("Go on", codex.Fail("The model is tired."))
		},
		want: []string{"Looking around", "4001", "Trying another", "4002", "+first line", "+second line", "verification failed", "how to build", "unsupported call", "4003", "is tired"},
	},
	{
		name: "commands that go on",
		play: func(r recorder) {
			r.turn("Ask me", codex.Background("read n; expr $n + 1"), codex.Remark("It waits."), codex.Type("5000\n"))
			r.turn("Start it", codex.Background("until test -e go; do sleep 0.05; done; rm go; expr 5000 + 2"))
			r.turn("Finish it", codex.Shell("touch go"), codex.Type(""))
		},
		want: []string{"read n", "5001", "It waits.", "Start it", "until test", "5002", "Finish it", "touch go"},
	},
	{
		name:   "questions, approvals and tools",
		thread: codex.Params{"approvalPolicy": "on-request", "sandbox": "read-only"},
		play: func(r recorder) {
			r.begin("Choose", codex.Ask("Which store?", "SQLite", "Postgres"), codex.Escalate("touch refused"), codex.CloseTicket("T-7"),
				codex.Call("update_plan", codex.Params{"plan": []codex.Params{{"step": "Pick one", "status": "completed"}, {"step": "Use it", "status": "in_progress"}}}))
			check(r.t, r.Respond("item/tool/requestUserInput", codex.Params{"answers": codex.Params{"choice": codex.Params{"answers": []string{"Neither of them"}}}}))
			check(r.t, r.Respond("item/commandExecution/requestApproval", codex.Params{"decision": "decline"}))
			check(r.t, r.Respond("mcpServer/elicitation/request", codex.Params{"action": "accept", "content": codex.Params{}}))
			r.wait()
			r.begin("Choose again", codex.Ask("Which colour?", "Red", "Blue"))
			check(r.t, r.Respond("item/tool/requestUserInput", nil))
		},
		want: []string{"Which store?", "Neither of them", "touch refused", "T-7", "Pick one", "Use it", "not answered", "Which colour?"},
	},
	{
		name: "a sub-agent",
		play: func(r recorder) {
			r.home.Model.Script("Count the files", codex.Answer("There are nine."))
			r.turn("Delegate", codex.Delegate("Count the files"), codex.AwaitAgent(), codex.Remark("It is back."), codex.CloseAgent())
		},
		want: []string{"Count the files", "Wait for agents", "It is back.", "Close an agent"},
	},
	{
		name: "a goal",
		play: func(r recorder) {
			check(r.t, r.Call("thread/goal/set", codex.Params{"threadId": r.thread, "objective": "Raise the coverage", "status": "paused"}, nil))
			r.turn("Begin", codex.Shell("expr 6000 + 1"))
			check(r.t, r.Call("thread/goal/set", codex.Params{"threadId": r.thread, "status": "complete"}, nil))
			r.turn("Thanks")
		},
		want: []string{"paused", "Begin", "6001", "reached", "Thanks"},
	},
	{
		name: "a command that Codex refuses",
		play: func(r recorder) {
			r.turn("Try it", codex.Escalate("touch refused"))
		},
		want: []string{"touch refused\n```\n\n**failed**"},
	},
	{
		name: "patches in a shell",
		play: func(r recorder) {
			r.turn("Patch it", codex.Shell("mkdir web"), codex.Shell("cd web && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: c.txt\n+third line\n*** End Patch\nEOF"))
		},
		want: []string{"web/c.txt", "+third line"},
	},
	{
		name: "a review",
		play: func(r recorder) {
			r.turn("Write it")
			r.home.Model.Script("Look it over", codex.Answer("It is sound."))
			check(r.t, r.Call("review/start", codex.Params{"threadId": r.thread, "target": codex.Params{"type": "custom", "instructions": "Look it over"}}, nil))
			r.wait()
		},
		want:    []string{"Write it", "Review started", "Review finished"},
		differs: true, // in a legacy thread Codex lists the request twice, which --json keeps
	},
	{
		name:   "questions that do not wait",
		thread: codex.Params{"model": codex.AsyncModelName},
		play: func(r recorder) {
			r.turn("Ask and go on", codex.Call("request_user_input_async", codex.Params{"questions": []codex.Params{{"title": "Which port?", "options": []string{"8080"}}}}))
		},
		want: []string{"Which port?", "8080"},
	},
	{
		name: "requests from others",
		play: func(r recorder) {
			r.turn("Begin")
			r.deliver("send_message_to_thread", "Check the build")
			r.deliver("automation_update", "Automation: Digest\nAutomation ID: d\nAutomation memory: m.md\nLast run: never\n\nSum it up")
		},
		want: []string{"Check the build\n\nFrom another thread", "Sum it up\n\nAutomation `Digest`"},
	},
	{
		name:   "scripts",
		thread: codex.Params{"model": codex.ScriptingModelName},
		play: func(r recorder) {
			r.turn("Script it", codex.RunScript(`await tools.apply_patch("*** Begin Patch\n*** Add File: b.txt\n+scripted" + " line\n*** End Patch")`),
				codex.RunScript(`text(7000 + 2); yield_control(); await new Promise(done => setTimeout(done, 200)); text(7000 + 3)`), codex.AwaitScript(),
				codex.RunScript(`throw new Error("bro" + "ken")`))
		},
		want: []string{"tools.apply_patch", "+scripted line", "7002", "7003", "broken"},
	},
	{
		name:   "a command in a script",
		thread: codex.Params{"model": codex.ScriptingModelName},
		play: func(r recorder) {
			r.turn("Script it", codex.RunScript(`text(await tools.exec_command({cmd: "expr 7000" + " + 1", login: false}))`))
		},
		want:    []string{"tools.exec_command", "7001"},
		differs: true, // a legacy thread has only what the script printed
	},
}

func TestATurnReadsTheSameInBothModesAndAfterMigration(t *testing.T) {
	t.Parallel()
	for _, s := range scenes {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), proc.Timeout)
			defer cancel()
			n := newLocalNode(t)
			legacyID, paginatedID := s.record(ctx, t, n.Home, "legacy"), s.record(ctx, t, n.Home, "paginated")
			legacy, paginated := shownItems(ctx, t, n, legacyID), shownItems(ctx, t, n, paginatedID)
			for _, items := range [][]shownItem{legacy, paginated} {
				wantOnceInOrder(t, items, s.want)
			}
			if diff := cmp.Diff(texts(legacy, circumstances), texts(paginated, circumstances)); diff != "" && !s.differs {
				t.Errorf("legacy and paginated differ:\n%s", diff)
			}

			must(proc.Output(n.Home.Command(ctx, "migrate-rollouts", "--apply")))(t)
			wantPaginated(t, n.Home.Dir, legacyID)
			if diff := cmp.Diff(texts(legacy, nil), texts(shownItems(ctx, t, n, legacyID), nil)); diff != "" {
				t.Errorf("migration changed the transcript:\n%s", diff)
			}
			check(t, os.Remove(filepath.Join(n.Home.Dir, "thread_history_1.sqlite")))
			if diff := cmp.Diff(paginated, shownItems(ctx, t, n, paginatedID)); diff != "" {
				t.Errorf("losing the history database changed the transcript:\n%s", diff)
			}
		})
	}
}

// circumstances matches what differs between two runs of a scene: times, the ids of
// sub-agents, and their model, which a legacy thread does not record.
var circumstances = regexp.MustCompile(` · (under 1 s|[\d.]+ m?s|\d+ \w+ \d{4} \d\d:\d\d \w+|model \S+)|[\da-f-]{36}`)

func wantOnceInOrder(t *testing.T, items []shownItem, want []string) {
	t.Helper()
	transcript := strings.Join(texts(items, circumstances), "\n")
	if err := inOrder(transcript, want...); err != nil {
		t.Error(err)
	}
	for _, part := range want {
		if n := strings.Count(transcript, part); n > 1 {
			t.Errorf("%q is shown %d times:\n%s", part, n, transcript)
		}
	}
}

func wantPaginated(t *testing.T, dir, thread string) {
	t.Helper()
	paths := must(filepath.Glob(filepath.Join(dir, "sessions/*/*/*/*"+thread+".jsonl")))(t)
	if len(paths) != 1 || !strings.Contains(string(must(os.ReadFile(paths[0]))(t)), `"history_mode":"paginated"`) {
		t.Fatalf("thread %s was not migrated: its rollouts are %q", thread, paths)
	}
}

func TestMigrationChangesNoRecordedTranscript(t *testing.T) {
	t.Parallel()
	for _, recording := range storetest.Recordings(t) {
		t.Run(recording.Name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 3*proc.Timeout)
			defer cancel()
			n := newLocalNode(t)
			check(t, os.CopyFS(n.Home.Dir, os.DirFS(filepath.Join(recording.Dir, "home"))))
			// Codex does not notice that a home has moved.
			storetest.Exec(t, filepath.Join(n.Home.Dir, "state_5.sqlite"),
				`UPDATE threads SET rollout_path = ? || substr(rollout_path, instr(rollout_path, '/.codex/') + length('/.codex'))`, n.Home.Dir)
			var threads []struct {
				ID string `json:"threadId"`
			}
			check(t, json.Unmarshal([]byte(must(proc.Output(n.Command(ctx, "threads", "--all", "--json")))(t)), &threads))
			before := map[string][]shownItem{}
			for _, thread := range threads {
				before[thread.ID] = shownItems(ctx, t, n, thread.ID)
			}

			// It fails if it leaves any rollout as it was, as it does those that Codex cannot read.
			report, _ := n.Home.Command(ctx, "migrate-rollouts", "--apply").CombinedOutput()
			if !regexp.MustCompile(`: [1-9]\d+ migrated`).Match(report) {
				t.Fatalf("too little was migrated:\n%s", report)
			}
			for id, items := range before {
				after := shownItems(ctx, t, n, id)
				if recording.Name == "probes" {
					// These hold records that no Codex writes, and migration drops or moves many.
					wantCallsKept(t, id, items, after)
				} else if diff := cmp.Diff(texts(items, nil), texts(after, nil)); diff != "" {
					t.Errorf("thread %s:\n%s", id, diff)
				}
			}
		})
	}
}

// wantCallsKept checks only the calls for which Codex had no item before the migration.
func wantCallsKept(t *testing.T, thread string, before, after []shownItem) {
	t.Helper()
	kept := texts(after, nil)
	for _, item := range before {
		if item.Type == "toolCall" && strings.HasPrefix(item.ID, "added-") && !slices.Contains(kept, item.Text) {
			t.Errorf("thread %s has lost:\n%s", thread, item.Text)
		}
	}
}

// newLocalNode is for the command line alone, and has no Gateway.
func newLocalNode(t *testing.T) *node.Node {
	home := must(codex.NewHome(suite.codex[peers.CodexVersion], t.TempDir(), codex.Options{Asks: true}))(t)
	t.Cleanup(home.Close)
	return &node.Node{Binary: suite.binary, Home: home}
}

func (s scene) record(ctx context.Context, t *testing.T, home *codex.Home, mode string) (thread string) {
	// Each mode finds the same folder, and finds it empty.
	check(t, os.RemoveAll(home.Project))
	check(t, os.Mkdir(home.Project, 0o700))
	params := codex.Params{
		"cwd": home.Project, "historyMode": mode, "approvalPolicy": "never", "sandbox": "danger-full-access",
		"config": codex.Params{"tools.update_plan.enabled": true},
	}
	maps.Copy(params, s.thread)
	server := must(home.AppServer(ctx))(t)
	thread = must(server.StartThread(params))(t)
	s.play(recorder{AppServer: server, t: t, home: home, thread: thread})
	check(t, server.Close())
	return thread
}

type shownItem struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	Text string `json:"text"`
}

func shownItems(ctx context.Context, t *testing.T, n *node.Node, thread string) (items []shownItem) {
	out := must(proc.Output(n.Command(ctx, "show", thread, "--all", "--json")))(t)
	check(t, json.Unmarshal([]byte(out), &items))
	return items
}

// texts returns the text of each item, less whatever without matches unless that is nil.
func texts(items []shownItem, without *regexp.Regexp) []string {
	var list []string
	for _, item := range items {
		if without != nil {
			item.Text = without.ReplaceAllString(item.Text, "")
		}
		list = append(list, item.Text)
	}
	return list
}
