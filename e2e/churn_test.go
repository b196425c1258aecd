//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/agent/gatewaytest"
	"codex-node/e2e/codex"
	"codex-node/e2e/node"
	"codex-node/e2e/peers"
	"codex-node/e2e/proc"
)

// Real Codex changes a few threads in every way it has, while the node is asked
// for them without pause. Each answer must be a state that the thread was in at
// some moment between the request and the answer.
func TestReadingWhileCodexWrites(t *testing.T) {
	t.Parallel()
	sittings := 4
	if os.Getenv("CODEX_NODE_LONG") == "1" {
		sittings = 100
	}
	dir := must(os.MkdirTemp(suite.dir, "user"))(t) //nolint:usetesting // t.TempDir is too long a path for a socket
	home := must(codex.NewHome(suite.codex[peers.CodexVersion], dir, codex.Options{}))(t)
	t.Cleanup(home.Close)
	gateway := gatewaytest.New(gatewaytest.Options{})
	t.Cleanup(gateway.Close)
	process := must((&node.Node{Binary: suite.binary, Home: home}).Run("--pair", gateway.SetupCode()))(t)
	t.Cleanup(process.Kill)

	w := &churnWriter{t: t, home: home, random: rand.New(rand.NewPCG(7, 7)), done: map[string]int{}}
	w.enableCompression()
	r := &churnReader{link: must(gateway.Next(t.Context()))(t), threads: &w.threads}
	reading, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	for i, read := range []func(context.Context, *rand.Rand) error{r.list, r.turns, r.transcript} {
		readers.Go(func() {
			for random := rand.New(rand.NewPCG(7, uint64(i))); reading.Err() == nil; {
				if err := read(reading, random); err != nil && reading.Err() == nil {
					t.Errorf("%v\nthe node's log:\n%s", err, process.Tail())
					return
				}
			}
		})
	}
	for i := 0; i < sittings && !t.Failed(); i++ {
		w.sitting()
	}
	t.Logf("%d answers were checked while Codex did %v", r.checked.Load(), w.done)
	for _, change := range []string{"turn", "archive", "revert", "migrate", "compress", "checkpoint"} {
		if w.done[change] == 0 {
			t.Errorf("Codex never got to %s", change)
		}
	}
	if r.checked.Load() == 0 || len(gateway.Faults()) > 0 {
		t.Errorf("%d answers were checked, with the faults %q", r.checked.Load(), gateway.Faults())
	}
}

// A threadState is what a thread holds between two changes.
type threadState struct {
	change   string // that led to it
	prompts  []string
	archived bool
}

// texts are the thread's messages, oldest first.
func (s threadState) texts() (texts []string) {
	for _, prompt := range s.prompts {
		texts = append(texts, prompt, codex.Reply(prompt))
	}
	return texts
}

type churnThread struct {
	id     string
	legacy bool // for the writer alone

	mu     sync.Mutex
	states []threadState
	// settled is the last state that Codex has confirmed. One more may be under way.
	settled int
}

// watch returns a function that tells the states the thread may have had since.
func (c *churnThread) watch() func() []threadState {
	c.mu.Lock()
	defer c.mu.Unlock()
	from := c.settled
	return func() []threadState {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.states[from:]
	}
}

func (c *churnThread) now() threadState { return c.watch()()[0] }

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
	ctx, cancel := context.WithTimeout(w.t.Context(), proc.Patience)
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

type churnReader struct {
	link    *gatewaytest.Node
	threads *atomic.Pointer[[]*churnThread]
	checked atomic.Int64
}

// churnPage has the fields of all three commands' pages.
type churnPage struct {
	Sessions []struct {
		ThreadID string `json:"threadId"`
	} `json:"sessions"`
	Data []struct {
		Items []churnItem `json:"items"`
	} `json:"data"`
	Items      []churnItem `json:"items"`
	NextCursor string      `json:"nextCursor"`
}

type churnItem struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	Content []struct {
		Text string `json:"text"`
	} `json:"content"`
}

func (r *churnReader) page(ctx context.Context, command, params string) (page churnPage, err error) {
	payload, err := r.link.Call(ctx, command, params)
	if err != nil {
		return page, err
	}
	return page, json.Unmarshal(payload, &page)
}

func (r *churnReader) list(ctx context.Context, _ *rand.Rand) error {
	since := map[string]func() []threadState{}
	for _, c := range *r.threads.Load() {
		since[c.id] = c.watch()
	}
	page, err := r.page(ctx, "codex.appServer.threads.list.v1", `{"limit":50}`)
	if err != nil {
		return fmt.Errorf("the list failed: %w", err)
	}
	rows := map[string]int{}
	for _, row := range page.Sessions {
		rows[row.ThreadID]++
	}
	for id, states := range since {
		if rows[id] > 1 || !slices.ContainsFunc(states(), func(s threadState) bool { return s.archived == (rows[id] == 0) }) {
			return fmt.Errorf("%s has %d rows in the list, in the states %+v", id, rows[id], states())
		}
	}
	r.checked.Add(1)
	return nil
}

func (r *churnReader) turns(ctx context.Context, random *rand.Rand) error {
	return r.read(ctx, random, "codex.appServer.thread.turns.list.v1")
}

func (r *churnReader) transcript(ctx context.Context, random *rand.Rand) error {
	return r.read(ctx, random, "codex.sessionCatalog.transcript.read.v1")
}

// read reads a whole thread, at once or in small pages.
func (r *churnReader) read(ctx context.Context, random *rand.Rand, command string) error {
	threads := *r.threads.Load()
	if len(threads) == 0 {
		return r.list(ctx, random)
	}
	c, limit := threads[random.IntN(len(threads))], []int{2, 50}[random.IntN(2)]
	since := c.watch()
	texts, pages, err := r.messages(ctx, command, c.id, limit)
	states := since()
	went := func(change string) bool {
		return slices.ContainsFunc(states[1:], func(s threadState) bool { return s.change == change })
	}
	failure, _ := errors.AsType[*gatewaytest.Failure](err)
	switch {
	case failure != nil && strings.Contains(failure.Message, "not a listed") && (states[0].archived || went("archive")):
	case failure != nil && strings.Contains(failure.Message, "migrated") && pages > 1 && went("migrate"):
	case err != nil:
		return fmt.Errorf("%s failed on page %d of %s, in the states %+v: %w", command, pages, c.id, states, err)
	case pages > 1 && went("revert"): // each page may rightly be of another state
	case !slices.ContainsFunc(states, func(s threadState) bool { return slices.Equal(texts, s.texts()) }) &&
		!slices.ContainsFunc(states[1:], func(s threadState) bool {
			return s.change == "turn" && slices.Equal(texts, s.texts()[:2*len(s.prompts)-1])
		}):
		return fmt.Errorf("%s gave %q in %d pages of %s, in the states %+v", command, texts, pages, c.id, states)
	}
	r.checked.Add(1)
	return nil
}

// messages returns what the user and the agent said, oldest first.
func (r *churnReader) messages(ctx context.Context, command, thread string, limit int) (texts []string, pages int, err error) {
	for cursor := ""; pages == 0 || cursor != ""; {
		pages++
		page, err := r.page(ctx, command, fmt.Sprintf(`{"threadId":%q,"limit":%d,"cursor":%q}`, thread, limit, cursor))
		if err != nil {
			return nil, pages, err
		}
		for _, turn := range page.Data {
			slices.Reverse(turn.Items)
			page.Items = append(page.Items, turn.Items...)
		}
		for _, item := range page.Items {
			if item.Type == "userMessage" || item.Type == "agentMessage" {
				for _, part := range item.Content {
					item.Text += part.Text
				}
				texts = append(texts, item.Text)
			}
		}
		cursor = page.NextCursor
	}
	slices.Reverse(texts)
	return texts, pages, nil
}
