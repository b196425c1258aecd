package terminals

import (
	"testing"
	"time"

	"codex-node/nodecmd/catalog"
	"codex-node/pty/process"
	"codex-node/store"
	"codex-node/store/storetest"
)

func openCatalog(t *testing.T, home *storetest.Home) *catalog.Catalog {
	c := catalog.Open(store.Options{Dir: home.Dir})
	t.Cleanup(func() { c.Close() })
	return c
}

// locateIn returns the thread that each terminal is found to have moved to.
func locateIn(t *testing.T, home *storetest.Home, terminals ...evidence) []string {
	c := openCatalog(t, home)
	l := locator{catalog: c, holders: c.Activity.Holders(), terminals: terminals}
	return l.run(t.Context())
}

func TestANewConversationIsFoundOnlyOnEvidence(t *testing.T) {
	folder, start := t.TempDir(), time.Now()
	enter := start.Add(time.Minute)
	prompt := storetest.Thread{Cwd: folder, Preview: "typed", Recency: enter.Add(time.Second)}
	but := func(change func(*storetest.Thread)) storetest.Thread { th := prompt; change(&th); return th }
	late := but(func(th *storetest.Thread) { th.Recency = enter.Add(time.Minute) })
	named := late
	named.Name = "A name"
	for _, c := range []struct {
		name    string
		message string
		threads []storetest.Thread
		found   bool
	}{
		{"a turn right after Enter", "", []storetest.Thread{prompt}, true},
		{"the first message", "typed\n", []storetest.Thread{late}, true},
		{"the first message of a named thread", "typed", []storetest.Thread{named}, true},
		{"a thread named like the message", "A name", []storetest.Thread{named}, false},
		{"another first message", "typed more", []storetest.Thread{late}, false},
		{"a turn at another time", "", []storetest.Thread{late}, false},
		{"another folder", "", []storetest.Thread{but(func(th *storetest.Thread) { th.Cwd = t.TempDir() })}, false},
		{"an older thread", "typed", []storetest.Thread{but(func(th *storetest.Thread) { th.Recency = start.Add(-time.Hour) })}, false},
		{"two that fit", "", []storetest.Thread{prompt, prompt}, false},
	} {
		home, want := storetest.New(t), ""
		for _, thread := range c.threads {
			if id := home.Add(thread).ID; c.found {
				want = id
			}
		}
		home.Exec("UPDATE threads SET created_at_ms = recency_at_ms")
		terminal := evidence{
			started: start, enters: []time.Time{enter}, owns: func(int) bool { return false },
			request: Request{FirstMessage: c.message, Command: process.Command{Dir: folder}},
		}
		if got := locateIn(t, home, terminal)[0]; got != want {
			t.Errorf("%s: got %q, want %q", c.name, got, want)
		}
	}
}
