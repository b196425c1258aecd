package large

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/e2e/codex"
	"codex-node/e2e/peers"
)

// The names of long threads.
const (
	Legacy        = "legacy"
	Paginated     = "paginated"
	Compressed    = "compressed"
	LegacyLine    = "legacy line"
	PaginatedLine = "paginated line"
	LargeItems    = "large items"
)

// OlderCodexes are the versions that Usual needs besides the current one. The first
// takes no locks and records no originator, and the second has both history modes.
var OlderCodexes = [...]string{peers.OldestCodexVersion, "0.154.0"}

// Usual has 10,000 small threads from three versions of Codex, and one of 1,000 turns
// and 256 MiB in each history mode. Codex is asked whether it reads them as intended.
var Usual = Recipe{"upgraded", func(b *builder) error {
	var recorded [len(OlderCodexes)]string
	for i, version := range OlderCodexes {
		program, err := b.cache.Codex(b.ctx, version)
		if err != nil {
			return err
		}
		recorded[i], err = b.recordSmall(program, false)
		if err != nil {
			return err
		}
	}
	ids, err := b.addSmall(10_000, func(n int) string {
		switch {
		case n >= 7000, n%25 == 24: // an editor's own Codex can stay old, so every page has some
			return recorded[0]
		case n >= 4000:
			return recorded[1]
		}
		return ""
	})
	if err != nil {
		return err
	}
	for n, id := range ids {
		b.list(id, n)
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
	hiding := []string{"archived = 1", "source = 'exec'", `source = '{"subagent":"review"}'`, "originator = 'openclaw'", "attached_thread_parent_id = 'another'"}
	return b.small(count, func(n int) (string, bool) {
		if n >= count/2 && n%10 == 0 {
			return "", true
		}
		return hiding[n/10%len(hiding)], false
	})
}}

// BlankPreviews has 10,000 threads, of which Codex hides every other for want of a preview.
var BlankPreviews = Recipe{"blank", func(b *builder) error {
	return b.small(10_000, func(n int) (string, bool) {
		if n%2 == 0 {
			return "", true
		}
		return "title = '', preview = '', first_user_message = ''", true
	})
}}

// Rowless has 50,000 rollouts and no row for any, as after they were copied in.
var Rowless = Recipe{"rowless", func(b *builder) error {
	if err := b.small(50_000, nil); err != nil {
		return err
	}
	state, err := begin(b.statePath())
	if err != nil {
		return err
	}
	_, err = state.Exec("DELETE FROM threads")
	return errors.Join(err, state.end(), os.Remove(b.historyPath()))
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

// Outsize has a paginated rollout of 4 GiB, and a turn of five items that would each
// just fit in a page.
var Outsize = Recipe{"outsize", func(b *builder) error {
	return errors.Join(
		b.small(200, nil),
		b.long(LargeItems, shape{unprojected: true, turns: 2, commands: 5, outputBytes: 19 << 20}),
		b.long(Paginated, shape{unprojected: true, records: 200_000, bytes: 4 << 30}),
	)
}}

// small adds small threads. change, unless nil, gives the SQL assignments to
// make in the nth newest row, and whether that leaves it listed.
func (b *builder) small(count int, change func(n int) (assignments string, listed bool)) error {
	ids, err := b.addSmall(count, func(int) string { return "" })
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
			b.list(id, n)
		}
		if assignments != "" && err == nil {
			_, err = state.Exec("UPDATE threads SET "+assignments+" WHERE id = ?", id)
		}
	}
	return errors.Join(err, state.end())
}

// list notes that the nth newest small thread comes next in the list.
func (b *builder) list(id string, n int) {
	b.made.Listed = append(b.made.Listed, id)
	b.made.Small = append(b.made.Small, Small{id, n})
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
	for n := 0; n < len(b.made.Small); n += 999 { // an odd step meets every version and history mode
		small := b.made.Small[n]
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
