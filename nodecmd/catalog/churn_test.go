package catalog_test

import (
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"codex-node/store/storetest"
)

// readWhile calls read without pause for as long as change is being repeated.
func readWhile(t *testing.T, dir string, read func(*client), change func(round int)) {
	c := serve(t, dir)
	var stop atomic.Bool
	done := make(chan struct{})
	defer func() {
		stop.Store(true)
		<-done
	}()
	go func() {
		defer close(done)
		for round := 0; round < sized(40, 3000) && !stop.Load(); round++ {
			change(round)
		}
	}()
	for {
		read(c)
		select {
		case <-done:
			return
		default:
		}
	}
}

func TestReadsHoldWhileCodexCompresses(t *testing.T) {
	for name, thread := range map[string]storetest.Thread{"paginated": {}, "legacy": {Legacy: true}, "no row": {NoRow: true}} {
		t.Run(name, func(t *testing.T) {
			home := storetest.New(t)
			thread.Turns = prompts("One", "Two")
			thread = home.Add(thread)
			plain := readFile(t, thread.Path)
			compress(t, thread.Path)
			packed := readFile(t, thread.Path+".zst")
			readWhile(t, home.Dir, func(c *client) {
				c.wantListed(thread.ID)
				c.wantTexts(thread.ID, "One", "Two")
			}, func(int) {
				replaceFile(t, thread.Path+".zst", packed)
				check(t, os.Remove(thread.Path))
				replaceFile(t, thread.Path, plain)
				check(t, os.Remove(thread.Path+".zst"))
			})
		})
	}
}

func TestReadsHoldWhileCodexRevertsAndCheckpoints(t *testing.T) {
	home := storetest.New(t)
	id := home.Add(storetest.Thread{Turns: prompts("One", "Two")}).ID
	readWhile(t, home.Dir, func(c *client) {
		c.wantListed(id)
		texts := collect(c.transcript(id, 50), func(i item) string { return i.Text })
		if !slices.Equal(texts, []string{"Two", "One"}) && !slices.Equal(texts, []string{"One"}) {
			t.Fatalf("got %q", texts)
		}
	}, func(int) {
		home.Revert(id, 1)
		home.AddTurn(id, storetest.Turn{Prompt: "Two"})
		home.Exec("PRAGMA wal_checkpoint(TRUNCATE)")
	})
}

func TestReadsHoldWhileCodexArchivesAnAncestor(t *testing.T) {
	home := storetest.New(t)
	thread := home.Add(storetest.Thread{Turns: prompts("One", "Two", "Undone")})
	home.Revert(thread.ID, 2)
	archived := filepath.Join(home.Dir, "archived_sessions", filepath.Base(thread.Path))
	check(t, os.Mkdir(filepath.Dir(archived), 0o700))
	readWhile(t, home.Dir, func(c *client) { c.wantTexts(thread.ID, "One", "Two") }, func(int) {
		check(t, os.Rename(thread.Path, archived))
		home.Exec("UPDATE threads SET tokens_used = tokens_used + 1")
		check(t, os.Rename(archived, thread.Path))
		home.Exec("UPDATE threads SET tokens_used = tokens_used + 1")
	})
}

func TestReadsHoldWhileCodexMigrates(t *testing.T) {
	turns := prompts("One", "Two")
	home := storetest.New(t)
	thread := home.Add(storetest.Thread{Turns: turns, Legacy: true})
	forms := [][]byte{readFile(t, storetest.New(t).Add(storetest.Thread{Turns: turns}).Path), readFile(t, thread.Path)}
	readWhile(t, home.Dir, func(c *client) {
		same(t, "turns", []string{"turn-2", "turn-1"}, turnIDs(c.turns(thread.ID, 1)))
		c.wantTexts(thread.ID, "One", "Two")
	}, func(round int) {
		replaceFile(t, thread.Path, forms[round%2])
		home.Exec("UPDATE threads SET history_mode = ?", []string{"paginated", "legacy"}[round%2])
	})
}
