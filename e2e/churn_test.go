//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"codex-node/agent/gatewaytest"
	"codex-node/e2e/codex"
	"codex-node/e2e/node"
	"codex-node/e2e/peers"
)

// Real Codex changes a few threads in every way it has, while the node is asked
// for them without pause. Each answer must be a state that the thread was in at
// some moment between the request and the answer.
func TestReadingWhileCodexWrites(t *testing.T) {
	t.Parallel()
	sittings := 4
	if os.Getenv("CODEX_NODE_LONG") == "1" {
		sittings = 60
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

// A churnReader asks the node, and holds each answer against those states.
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
