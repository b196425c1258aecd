//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"codex-node/e2e/codex"
	"codex-node/e2e/openclaw"
	"codex-node/e2e/proc"
	"codex-node/store"
	"codex-node/store/sqlite"
)

// watchedDesk has a node that follows the daemon all the time, in order to notify.
var watchedDesk = setup{daemon: true, asks: true, flags: []string{"--all-commands", "--notify", "true"}}

func TestTheNodeChangesNothingThatCodexStores(t *testing.T) {
	t.Parallel()
	var alone, watched []string
	t.Run("runs", func(t *testing.T) {
		t.Run("without the node", func(t *testing.T) {
			t.Parallel()
			alone = workAcrossARestart(newDesk(t, watchedDesk))
		})
		t.Run("with the node", func(t *testing.T) {
			t.Parallel()
			watched = workAcrossARestart(pairedDesk(t, watchedDesk))
		})
	})
	if diff := cmp.Diff(alone, watched); diff != "" && !t.Failed() {
		t.Errorf("-without the node +with it:\n%s", diff)
	}
}

// workAcrossARestart makes a thread before the daemon's restart and one after, and returns
// what Codex has stored. If the desk has a node, it checks that this node has connected to
// both daemons: only they can tell it of an approval.
func workAcrossARestart(d *desk) []string {
	t, watched := d.t, d.host != nil
	// Without this, a pending approval holds up the restart for a minute.
	settings := `{"updater":{"autoUpdateEnabled":false},"shutdownGraceSeconds":1}`
	check(t, os.WriteFile(filepath.Join(d.home.Dir, "app-server-daemon", "settings.json"), []byte(settings), 0o600))

	const first, second = "first [approve touch one] [approve touch two]", "second [approve touch three]"
	w := d.openCodex()
	check(t, w.Submit(d.ctx, first))
	check(t, w.See(d.ctx, codex.Justification))
	var thread string
	if watched {
		thread = d.newestThread(1)
		d.waitMark(thread, "⚠ ")
	}
	check(t, w.Close())

	// The new daemon has no client, and yet loads the thread, goes on with it and asks again.
	must(proc.Output(d.home.Command(d.ctx, "app-server", "daemon", "restart")))(t)
	eventually(t, func() error {
		return inOrder(strings.Join(d.rolloutLines(), "\n"), "daemon_recovery", `"function_call"`, "touch two")
	})
	if watched {
		d.transcript(thread)
		_, err := d.host.Invoke(d.ctx, "codex.cli.session.resume", openclaw.Params{"sessionId": thread, "prompt": "hello"})
		check(t, inOrder(fmt.Sprint(err), "not sent", "must not be the first"))
	}

	w = d.openCodex()
	check(t, w.Submit(d.ctx, second))
	check(t, w.See(d.ctx, codex.Justification))
	if watched {
		d.waitMark(d.newestThread(2), "⚠ ")
		d.waitMark(thread, "⚠ ") // it began to wait before the node could connect, and has no window
	}
	check(t, w.Accept())
	check(t, w.See(d.ctx, codex.Reply(second)))
	var stored []string
	eventually(t, func() error {
		stored = append(d.rolloutLines(), d.threadRows()...)
		return inOrder(strings.Join(stored, "\n"), codex.Reply(second), "task_complete")
	})
	if strings.Contains(strings.Join(stored, "\n"), "codex-node") {
		t.Error("Codex has stored the node's name")
	}
	for i, line := range stored {
		stored[i] = changesEveryRun.ReplaceAllString(strings.ReplaceAll(line, d.home.UserDir, "~"), "#")
	}
	return stored
}

// changesEveryRun matches ids, times and durations.
var changesEveryRun = regexp.MustCompile(strings.Join([]string{
	`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`, `(call|item|resp)_[A-Z2-7]{26}`, `Chunk ID: \w+`, `"process_id":"\d+"`,
	`\d{4}[-/]\d\d[-/]\d\d(T[\d:-]{8}(\.\d+)?)?`, `\b\d{10,13}\b(\.\d+)?`, `(_ms|nanos|secs)":\d+`, `[\d.]+ seconds`,
}, "|"))

// rolloutLines returns the lines of every rollout, oldest first.
func (d *desk) rolloutLines() (lines []string) {
	for _, path := range must(filepath.Glob(filepath.Join(d.home.Dir, store.SessionsDir, "*/*/*/*.jsonl")))(d.t) {
		lines = append(lines, strings.Split(string(must(os.ReadFile(path))(d.t)), "\n")...)
	}
	return lines
}

// threadRows returns every column of every thread's row, oldest first.
func (d *desk) threadRows() (rows []string) {
	file := sqlite.New("threads")
	defer file.Close()
	state := must(file.Refresh(d.ctx, filepath.Join(d.home.Dir, "state_5.sqlite")))(d.t)
	check(d.t, state.Query(d.ctx, func(row sqlite.Row) { rows = append(rows, fmt.Sprint(row)) }, "SELECT * FROM threads ORDER BY id"))
	return rows
}

func TestThreadsStillUnloadWhileTheNodeFollows(t *testing.T) {
	t.Parallel()
	d := pairedDesk(t, watchedDesk)
	config := filepath.Join(d.home.Dir, "config.toml")
	check(t, os.WriteFile(config, append([]byte("thread_unload_delay_secs = 2\n"), must(os.ReadFile(config))(t)...), 0o600))

	// The first approval has the node connect. The daemon then subscribes it to the sub-agent.
	w := d.openCodex()
	check(t, w.Submit(d.ctx, "first [approve] [agent touch child.txt]"))
	check(t, w.See(d.ctx, codex.ApprovedCommand, codex.Justification))
	thread := d.newestThread(1)
	d.waitMark(thread, "⚠ ")
	check(t, w.Accept())
	check(t, w.See(d.ctx, "$ touch child.txt", codex.Justification))
	d.waitMark(thread, "⚠ ")
	check(t, w.Accept())
	eventually(t, func() error {
		_, err := os.Stat(filepath.Join(d.home.Project, "child.txt"))
		return err
	})
	d.waitStatus(thread, "idle")
	must(d.host.Invoke(d.ctx, "codex.cli.session.resume", openclaw.Params{"sessionId": thread, "prompt": "hello"}))(t)

	check(t, w.Close())
	eventually(t, func() error {
		if held := must(filepath.Glob(filepath.Join(d.home.Dir, store.LocksDir, "[^.]*")))(t); len(held) > 0 {
			return errors.New("the daemon still holds " + strings.Join(held, " and "))
		}
		return nil
	})
}
