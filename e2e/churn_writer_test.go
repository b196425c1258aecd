//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"codex-node/e2e/codex"
	"codex-node/e2e/proc"
)

// A churnWriter has Codex change threads, and notes each state that they pass through.
type churnWriter struct {
	t      *testing.T
	home   *codex.Home
	random *rand.Rand
	server *codex.AppServer
	// threads are the newest few. Each slice that it holds is never changed.
	threads atomic.Pointer[[]*churnThread]
	done    map[string]int
}

const churnThreads = 6

func (w *churnWriter) enableCompression() {
	path := filepath.Join(w.home.Dir, "config.toml")
	config := bytes.Replace(must(os.ReadFile(path))(w.t), []byte("[features]\n"), []byte("[features]\nlocal_thread_store_compression = true\n"), 1)
	check(w.t, os.WriteFile(path, config, 0o600))
	w.threads.Store(new([]*churnThread))
}

// change has Codex take a thread to the next state.
func (w *churnWriter) change(c *churnThread, next threadState, do func() error) {
	w.t.Helper()
	c.mu.Lock()
	c.states = append(c.states, next)
	c.mu.Unlock()
	check(w.t, do())
	c.mu.Lock()
	c.settled++
	c.mu.Unlock()
	w.done[next.change]++
}

var codexComplaint = regexp.MustCompile(`(?i).*(\bERROR\b|database is (locked|busy)).*`)

// sitting is one life of a Codex, and a migration after it.
func (w *churnWriter) sitting() {
	ctx, cancel := context.WithTimeout(w.t.Context(), proc.Timeout)
	defer cancel()
	database := filepath.Join(w.home.Dir, "state_5.sqlite")
	before, _ := os.ReadFile(database) // there is none at first

	aged := w.age()
	w.server = must(w.home.AppServer(ctx))(w.t)
	for _, path := range aged {
		check(w.t, w.server.Until(ctx, func() error {
			if _, err := os.Stat(path); err == nil {
				return fmt.Errorf("%s is not compressed", path)
			}
			return nil
		}))
		w.done["compress"]++
	}
	w.begin(true)
	w.begin(false)
	threads := *w.threads.Load()
	for range 12 {
		w.work(threads[w.random.IntN(len(threads))])
	}
	check(w.t, w.server.Close())
	if complaint := codexComplaint.FindString(w.server.Log()); complaint != "" {
		w.t.Errorf("Codex complains: %s", complaint)
	}
	// Only a checkpoint writes to the database file itself.
	if before != nil && !bytes.Equal(before, must(os.ReadFile(database))(w.t)) {
		w.done["checkpoint"]++
	}

	if c := threads[0]; c.legacy && len(threads) > 2 {
		w.change(c, threadState{change: "migrate", prompts: c.now().prompts}, func() error {
			_, err := proc.Output(w.home.Command(ctx, "migrate-rollouts", "--apply", "--thread", c.id))
			return err
		})
		c.legacy = false
	}
}

// age makes some rollouts old enough for the next Codex to compress.
func (w *churnWriter) age() (paths []string) {
	for _, c := range *w.threads.Load() {
		if w.random.IntN(3) > 0 {
			paths = append(paths, must(filepath.Glob(filepath.Join(w.home.Dir, "sessions/*/*/*/*"+c.id+"*.jsonl")))(w.t)...)
		}
	}
	for _, path := range paths {
		check(w.t, os.Chtimes(path, time.Time{}, time.Now().AddDate(0, -1, 0)))
	}
	check(w.t, os.RemoveAll(filepath.Join(w.home.Dir, ".tmp", "rollout-compression.lock"))) // Codex's note of its last pass
	return paths
}

func (w *churnWriter) prompt() string {
	return fmt.Sprintf("Step %d %s", w.done["turn"], []string{"[think]", "[sh seq 3000]", "[patch]"}[w.random.IntN(3)])
}

func (w *churnWriter) begin(legacy bool) {
	params := codex.Params{"cwd": w.home.Project}
	if legacy {
		params["historyMode"] = "legacy"
	}
	c, prompt := &churnThread{id: must(w.server.StartThread(params))(w.t), legacy: legacy}, w.prompt()
	check(w.t, w.server.Turn(c.id, prompt))
	w.done["turn"]++
	c.states = []threadState{{prompts: []string{prompt}}}
	threads := *w.threads.Load()
	w.threads.Store(new(append(slices.Clone(threads[max(0, len(threads)+1-churnThreads):]), c)))
}

func (w *churnWriter) work(c *churnThread) {
	call := func(method string, params codex.Params) func() error {
		params["threadId"] = c.id
		return func() error { return w.server.Call(method, params, nil) }
	}
	check(w.t, call("thread/resume", codex.Params{"excludeTurns": true})())
	switch prompts, choice := c.now().prompts, w.random.IntN(6); {
	case choice == 0:
		w.change(c, threadState{"archive", prompts, true}, call("thread/archive", codex.Params{}))
		w.change(c, threadState{"unarchive", prompts, false}, call("thread/unarchive", codex.Params{}))
	case choice <= 2 && !c.legacy && len(prompts) > 1:
		var newest struct {
			Data []struct {
				ID string `json:"id"`
			} `json:"data"`
		}
		check(w.t, w.server.Call("thread/turns/list", codex.Params{"threadId": c.id, "limit": 1}, &newest))
		w.change(c, threadState{"revert", prompts[:len(prompts)-1], false}, call("thread/revert", codex.Params{"beforeTurnId": newest.Data[0].ID}))
	default:
		prompt := w.prompt()
		w.change(c, threadState{"turn", append(slices.Clone(prompts), prompt), false}, func() error { return w.server.Turn(c.id, prompt) })
	}
}
