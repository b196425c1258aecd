package large

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/e2e/codex"
)

// The names of long threads.
const (
	Legacy        = "legacy"
	Paginated     = "paginated"
	Compressed    = "compressed"
	LegacyLine    = "legacy line"
	PaginatedLine = "paginated line"
)

// Usual has 10,000 small threads, and one of 1,000 turns and 256 MiB in each
// history mode. Codex is asked whether it reads them as intended.
var Usual = Recipe{"usual", func(b *builder) error {
	if err := b.small(10_000, nil); err != nil {
		return err
	}
	if err := b.long(Legacy, shape{legacy: true, turns: 1000, bytes: 256 << 20}); err != nil {
		return err
	}
	if err := b.long(Paginated, shape{turns: 1000, bytes: 256 << 20}); err != nil {
		return err
	}
	return b.askCodex()
}}

// Crowded has 100,000 threads. The newer half are all hidden, in five ways, and
// so are nine in ten of the rest.
var Crowded = Recipe{"crowded", func(b *builder) error {
	const count = 100_000
	hiding := []string{"archived = 1", "source = 'exec'", `source = '{"subagent":"review"}'`, "originator = 'openclaw'", "preview = ''"}
	return b.small(count, func(n int) (string, bool) {
		if n >= count/2 && n%10 == 0 {
			return "", true
		}
		return hiding[n/10%len(hiding)], false
	})
}}

// LongTitles has 500 threads whose title, preview and first message each have a
// million characters.
var LongTitles = Recipe{"titles", func(b *builder) error {
	const long = `title || ' ' || replace(hex(zeroblob(100000)), '00', 'más texto ')`
	return b.small(500, func(int) (string, bool) {
		return fmt.Sprintf("title = %s, preview = %[1]s, first_user_message = %[1]s", long), true
	})
}}

// Huge has a legacy rollout of 4 GiB and 200,000 records, plain and compressed;
// a line of 64 MiB in each history mode; and a paginated thread whose pages are
// as large as a Gateway takes.
var Huge = Recipe{"huge", func(b *builder) error {
	return errors.Join(
		b.small(200, nil),
		b.long(Paginated, shape{turns: 100, outputBytes: 1 << 20}),
		b.long(PaginatedLine, shape{turns: 2, outputBytes: 64 << 20}),
		b.long(LegacyLine, shape{legacy: true, turns: 2, outputBytes: 64 << 20}),
		b.long(Legacy, shape{legacy: true, records: 200_000, bytes: 4 << 30}),
		b.long(Compressed, shape{legacy: true, compressed: true, records: 200_000, bytes: 4 << 30}),
	)
}}

// small adds small threads. change, unless nil, gives the SQL assignments to
// make in the nth newest row, and whether that leaves it listed.
func (b *builder) small(count int, change func(n int) (assignments string, listed bool)) error {
	ids, err := b.addSmall(count)
	if err != nil {
		return err
	}
	state, err := begin(b.statePath())
	if err != nil {
		return err
	}
	for n, id := range ids {
		assignments, listed := "", true
		if change != nil {
			assignments, listed = change(n)
		}
		if listed {
			b.made.Listed, b.made.Small = append(b.made.Listed, id), append(b.made.Small, Small{id, n})
		}
		if assignments != "" && err == nil {
			_, err = state.Exec("UPDATE threads SET "+assignments+" WHERE id = ?", id)
		}
	}
	return errors.Join(err, state.end())
}

func (b *builder) long(name string, s shape) error {
	long, err := b.addLong(s)
	b.made.Long[name], b.made.Listed = long, slices.Insert(b.made.Listed, 0, long.ID)
	return err
}

// askCodex fails unless Codex lists the threads in order and reads each kind.
func (b *builder) askCodex() (err error) {
	server, err := b.home.AppServer(b.ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	listed, err := codexList(server)
	if err != nil {
		return err
	}
	if !slices.Equal(listed, b.made.Listed) {
		return fmt.Errorf("what Codex lists (%d threads) differs from the %d that were made", len(listed), len(b.made.Listed))
	}
	prompts := map[string]string{}
	for _, small := range b.made.Small[len(b.made.Small)-legacyEvery:] {
		prompts[small.ID] = SmallPrompt(small.Number)
	}
	for _, long := range b.made.Long {
		prompts[long.ID] = StepPrompt(long.Turns - 1)
	}
	for id, prompt := range prompts {
		var newest struct {
			Data jsontext.Value `json:"data"`
		}
		if err := server.Call("thread/turns/list", codex.Params{"threadId": id, "itemsView": "full", "limit": 1}, &newest); err != nil {
			return err
		}
		if !strings.Contains(string(newest.Data), prompt) {
			return fmt.Errorf("the newest turn that Codex reads of %s is not %q: %.300s", id, prompt, newest.Data)
		}
	}
	return nil
}

func codexList(server *codex.AppServer) (ids []string, err error) {
	params := codex.Params{"archived": false, "modelProviders": []string{}, "sortKey": "recency_at", "limit": 100, "useStateDbOnly": true}
	for {
		var page struct {
			Data []struct {
				ID string `json:"id"`
			} `json:"data"`
			NextCursor string `json:"nextCursor"`
		}
		if err := server.Call("thread/list", params, &page); err != nil {
			return nil, err
		}
		for _, thread := range page.Data {
			ids = append(ids, thread.ID)
		}
		params["cursor"] = page.NextCursor
		if page.NextCursor == "" {
			return ids, nil
		}
	}
}
