package catalog_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"

	"codex-node/nodecmd/catalog"
	"codex-node/nodecmd/request"
	"codex-node/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const pageLimit = 20 << 20

// sized picks the quick form of a test's input, or the long one.
func sized(quick, long int) int {
	if os.Getenv("CODEX_NODE_LONG") == "1" {
		return long
	}
	return quick
}

// client calls the commands as a Gateway does.
type client struct {
	*catalog.Catalog
	t testing.TB
}

func (c *client) ListTurns(ctx context.Context, params []byte) (jsontext.Value, error) {
	return c.Catalog.ListTurns(ctx, params, nil)
}

func (c *client) ReadTranscript(ctx context.Context, params []byte) (jsontext.Value, error) {
	return c.Catalog.ReadTranscript(ctx, params, nil)
}

// open reads a home as the command line does.
func open(t testing.TB, dir string) *client { return openWith(t, store.Options{Dir: dir}) }

func openWith(t testing.TB, options store.Options) *client {
	home := catalog.Open(options)
	t.Cleanup(func() { check(t, home.Close()) })
	return &client{Catalog: home, t: t}
}

// serve reads a home as the service does.
func serve(t testing.TB, dir string) *client {
	c := open(t, dir)
	t.Cleanup(c.run())
	return c
}

// run starts the background work, and returns once it has begun.
func (c *client) run() (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var running sync.WaitGroup
	started := make(chan struct{})
	running.Go(func() {
		close(started)
		c.Run(ctx)
	})
	<-started
	return func() {
		cancel()
		running.Wait()
	}
}

type (
	params  map[string]any
	command func(context.Context, []byte) (jsontext.Value, error)
)

func (p params) with(name string, value any) params {
	q := params{name: value}
	maps.Copy(q, p)
	q[name] = value
	return q
}

func (p params) encode(t testing.TB) []byte {
	data, err := json.Marshal(p)
	check(t, err)
	return data
}

type row struct {
	ThreadID      string   `json:"threadId"`
	SessionID     string   `json:"sessionId"`
	Archived      *bool    `json:"archived"`
	Status        string   `json:"status"`
	ActiveFlags   []string `json:"activeFlags"`
	Source        string   `json:"source"`
	Name          *string  `json:"name"`
	FallbackName  string   `json:"fallbackName"`
	Cwd           string   `json:"cwd"`
	CreatedAt     int64    `json:"createdAt"`
	UpdatedAt     int64    `json:"updatedAt"`
	RecencyAt     int64    `json:"recencyAt"`
	ModelProvider string   `json:"modelProvider"`
	CLIVersion    string   `json:"cliVersion"`
	GitBranch     string   `json:"gitBranch"`
}

func (r row) title() string {
	if r.Name != nil {
		return *r.Name
	}
	return r.FallbackName
}

type turn struct {
	ID           string           `json:"id"`
	Status       string           `json:"status"`
	Items        []jsontext.Value `json:"items"`
	Error        jsontext.Value   `json:"error"`
	ItemsView    string           `json:"itemsView"`
	StartedAt    *int64           `json:"startedAt"`
	CompletedAt  *int64           `json:"completedAt"`
	DurationMs   *int64           `json:"durationMs"`
	RootTurnID   *string          `json:"rootTurnId"`
	ClientTurnID *string          `json:"clientTurnId"`
}

type item struct {
	ID        string         `json:"id"`
	Type      string         `json:"type"`
	Text      string         `json:"text"`
	Truncated bool           `json:"truncated"`
	Raw       jsontext.Value `json:"raw"`
}

// page is the reply to any of the commands.
type page struct {
	HomeID      string `json:"sourceHomeId"`
	CanContinue bool   `json:"canContinueCodex"`

	Sessions        []row  `json:"sessions"`
	Data            []turn `json:"data"`
	Items           []item `json:"items"`
	NextCursor      string `json:"nextCursor"`
	BackwardsCursor string `json:"backwardsCursor"`
}

// call fails the test unless the reply is strict JSON, with known keys only,
// and within the Gateway's limit.
func (c *client) call(do command, p params) (reply page) {
	c.t.Helper()
	payload, err := do(c.t.Context(), p.encode(c.t))
	check(c.t, err)
	check(c.t, json.Unmarshal(payload, &reply, json.RejectUnknownMembers(true)))
	if len(payload) > pageLimit/8 {
		if wrapped := (params{"payloadJSON": string(payload)}).encode(c.t); len(wrapped) > pageLimit {
			c.t.Fatalf("the page takes %d bytes", len(wrapped))
		}
	}
	return reply
}

// walk joins all pages, and checks that each but the last is full unless it is large.
func (c *client) walk(do command, p params) (all page) {
	c.t.Helper()
	for seen := map[string]bool{}; ; {
		reply := c.call(do, p)
		all.Sessions = append(all.Sessions, reply.Sessions...)
		all.Data, all.Items = append(all.Data, reply.Data...), append(all.Items, reply.Items...)
		count := len(reply.Sessions) + len(reply.Data) + len(reply.Items)
		if limit, ok := p["limit"].(int); ok && (count > limit || reply.Sessions != nil && count < limit && reply.NextCursor != "") {
			c.t.Fatalf("a page of %d holds %d", limit, count)
		}
		if reply.NextCursor == "" {
			return all
		}
		if count == 0 || seen[reply.NextCursor] {
			c.t.Fatalf("paging makes no progress at %s", reply.NextCursor)
		}
		seen[reply.NextCursor] = true
		p = p.with("cursor", reply.NextCursor)
	}
}

func (c *client) rows() []row {
	c.t.Helper()
	return c.walk(c.ListThreads, params{"limit": 100}).Sessions
}

func (c *client) turns(id string, limit int) []turn {
	c.t.Helper()
	return c.walk(c.ListTurns, params{"threadId": id, "limit": limit}).Data
}

// transcript leaves out the line that ends each completed turn.
func (c *client) transcript(id string, limit int) []item {
	c.t.Helper()
	return withoutDone(c.walk(c.ReadTranscript, params{"threadId": id, "limit": limit}).Items)
}

func withoutDone(items []item) []item {
	return slices.DeleteFunc(items, func(i item) bool { return strings.HasSuffix(i.ID, ":end") && strings.HasPrefix(i.Text, "Done") })
}

// itemByItem returns what show --json prints, newest first.
func (c *client) itemByItem(id string) []item {
	c.t.Helper()
	batch, err := c.NewFeed(id, catalog.FeedOptions{ForScripts: true}).Next(c.t.Context(), math.MaxInt)
	check(c.t, err)
	slices.Reverse(batch.Items)
	return collect(batch.Items, func(i catalog.TranscriptItem) item {
		return item{ID: i.ID, Type: i.Type, Text: i.Text, Truncated: i.Truncated, Raw: i.Raw}
	})
}

func (c *client) wantListed(ids ...string) {
	c.t.Helper()
	same(c.t, "listed threads", ids, threadIDs(c.rows()))
}

// wantTexts checks a thread's transcript, given oldest first.
func (c *client) wantTexts(id string, texts ...string) {
	c.t.Helper()
	var got []string
	for _, item := range c.transcript(id, 50) {
		got = append([]string{item.Text}, got...)
	}
	same(c.t, "transcript", texts, got)
}

// refusal returns the message of the error that a call must give.
func (c *client) refusal(do command, p params, code, words string) string {
	c.t.Helper()
	payload, err := do(c.t.Context(), p.encode(c.t))
	refusal, ok := errors.AsType[*request.Error](err)
	if !ok || refusal.Code != code || !strings.Contains(refusal.Message, words) || strings.ContainsAny(refusal.Message, `/\`) {
		c.t.Fatalf("got %.200s, %v; want %s with %q and no path", payload, err, code, words)
	}
	return refusal.Message
}

func collect[T, U any](values []T, pick func(T) U) (picked []U) {
	for _, value := range values {
		picked = append(picked, pick(value))
	}
	return picked
}

func threadIDs(rows []row) []string { return collect(rows, func(r row) string { return r.ThreadID }) }
func turnIDs(turns []turn) []string { return collect(turns, func(t turn) string { return t.ID }) }
func itemIDs(items []item) []string { return collect(items, func(i item) string { return i.ID }) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%.4000s", what, diff)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// bothModes runs a test on a legacy thread and on a paginated one.
func bothModes(t *testing.T, test func(t *testing.T, legacy bool)) {
	t.Run("legacy", func(t *testing.T) { test(t, true) })
	t.Run("paginated", func(t *testing.T) { test(t, false) })
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

// replaceFile puts a whole new file in place at once, as Codex does.
func replaceFile(t testing.TB, path string, data []byte) {
	t.Helper()
	check(t, os.WriteFile(path+".tmp", data, 0o600))
	check(t, os.Rename(path+".tmp", path))
}

func appendFile(t testing.TB, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	check(t, err)
	_, err = file.WriteString(text)
	check(t, errors.Join(err, file.Close()))
}

// compress writes a rollout's .zst form, and leaves the plain one.
func compress(t testing.TB, path string) {
	t.Helper()
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(1<<20))
	check(t, err)
	replaceFile(t, path+".zst", encoder.EncodeAll(readFile(t, path), nil))
}
