package catalog_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/nodecmd/render"
	"codex-node/store/storetest"
)

// wantStatus checks a thread's row and its newest turn, in all three commands.
func (c *client) wantStatus(id string, status activity.Status, turnStatus string) {
	c.t.Helper()
	thread, err := c.Thread(c.t.Context(), id)
	check(c.t, err)
	newest := c.transcript(id, 50)[0]
	same(c.t, "statuses", []any{string(status), status, turnStatus, turnStatus == "interrupted", turnStatus == "inProgress"},
		[]any{c.rows()[0].Status, c.Activity.Snapshot().Status(c.t.Context(), thread), c.turns(id, 1)[0].Status,
			strings.HasSuffix(newest.ID, ":end"), newest.ID == render.ProgressID})
}

func TestStatusFollowsTheLock(t *testing.T) {
	bothModes(t, func(t *testing.T, legacy bool) {
		home := storetest.New(t)
		id := home.Add(storetest.Thread{Legacy: legacy, Turns: []storetest.Turn{{Prompt: "Crashed", Unfinished: true}}}).ID
		c := serve(t, home.Dir)
		c.wantStatus(id, activity.NotLoaded, "interrupted")

		release := home.Hold(id)
		c.wantStatus(id, activity.Idle, "interrupted")
		same(t, "holders", map[string]int{id: os.Getpid()}, c.Activity.Holders())
		home.AddTurn(id, storetest.Turn{Prompt: "Running", Unfinished: true})
		c.wantStatus(id, activity.Active, "inProgress")
		same(t, "the crashed turn", "interrupted", c.turns(id, 1)[1].Status)
		home.FinishTurn(id)
		c.wantStatus(id, activity.Idle, "completed")

		home.AddTurn(id, storetest.Turn{Prompt: "Killed", Unfinished: true})
		release()
		c.wantStatus(id, activity.NotLoaded, "interrupted")
		same(t, "holders", map[string]int{}, c.Activity.Holders())
	})
}

func TestStatusOfACodexWithoutLocks(t *testing.T) {
	home := storetest.NewVersion(t, "0.143.0")
	thread := home.Add(storetest.Thread{})
	c := serve(t, home.Dir)
	reader, err := os.Open(thread.Path)
	check(t, err)
	defer reader.Close()
	c.wantStatus(thread.ID, activity.NotLoaded, "completed")

	rollout, err := os.OpenFile(thread.Path, os.O_WRONLY|os.O_APPEND, 0)
	check(t, err)
	codex := exec.CommandContext(t.Context(), "sleep", "600")
	program, err := os.ReadFile(codex.Path)
	check(t, err)
	codex.Path = filepath.Join(t.TempDir(), "codex")
	check(t, os.WriteFile(codex.Path, program, 0o700))
	codex.ExtraFiles = []*os.File{rollout}
	check(t, codex.Start())
	check(t, rollout.Close())
	c.wantStatus(thread.ID, activity.Idle, "completed")
	same(t, "holders", map[string]int{thread.ID: codex.Process.Pid}, c.Activity.Holders())
	home.AddTurn(thread.ID, storetest.Turn{Prompt: "Running", Unfinished: true})
	c.wantStatus(thread.ID, activity.Active, "inProgress")

	check(t, codex.Process.Kill())
	_ = codex.Wait() // it reports the kill
	c.wantStatus(thread.ID, activity.NotLoaded, "interrupted")
}

func TestStatusOfTheNodesOwnTerminals(t *testing.T) {
	home := storetest.New(t)
	id, since := home.Add(storetest.Thread{}).ID, time.Now()
	c := open(t, home.Dir)
	c.Activity.SetHosted(map[string]time.Time{id: since})
	c.wantStatus(id, activity.Idle, "completed")
	home.AddTurn(id, storetest.Turn{Prompt: "Running", Unfinished: true})
	c.wantStatus(id, activity.Active, "inProgress")
}

// A turn that ends between two of our looks must not read as interrupted.
func TestRunningTurnsNeverReadAsInterrupted(t *testing.T) {
	bothModes(t, func(t *testing.T, legacy bool) {
		home := storetest.New(t)
		id := home.Add(storetest.Thread{Legacy: legacy}).ID
		home.Hold(id)
		readWhile(t, home.Dir, func(c *client) {
			for _, turn := range c.call(c.ListTurns, params{"threadId": id, "limit": 3}).Data {
				if turn.Status == "interrupted" {
					t.Errorf("%s reads as interrupted", turn.ID)
				}
			}
		}, func(int) {
			home.AddTurn(id, storetest.Turn{Prompt: "Go", Unfinished: true})
			home.FinishTurn(id)
		})
	})
}
