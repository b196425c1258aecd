//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"codex-node/e2e/codex"
	"codex-node/e2e/openclaw"
)

// Gateway 2026.9.6 handles a node's requests out of order, so it loses output
// from a node that runs too far ahead or reports the exit too soon. And while it
// saves any change to its pairings, it refuses them, expecting a retry.

// changeInterval leaves the Gateway time to accept a retry between two changes.
const changeInterval = 300 * time.Millisecond

func TestNothingIsLostThroughAReorderingGateway(t *testing.T) {
	overBothLinks(t, setup{server: reorderingServer}, func(t *testing.T, s setup) {
		const start = "<start>"
		want := start + mixedText(8<<20)
		d := newDesk(t, s)
		check(t, os.WriteFile(filepath.Join(d.home.Project, "output"), []byte(want), 0o600))
		d.standInForCodex("stty raw; cat output; exit 3")
		d.pair()
		d.waitReport("connected and usable")
		thread := d.thread("first")
		defer d.keepPairingsChanging()()

		for range 30 {
			page := insist(t, func() (openclaw.Page, error) { return d.host.Read(d.ctx, thread, 2, "") })
			check(t, inOrder(fmt.Sprint(page.Items), codex.Reply("first")))
		}

		terminal := insist(t, func() (*openclaw.Terminal, error) { return d.host.OpenTerminal(d.ctx, thread, 100, 30) })
		exit := must(terminal.Wait(d.ctx))(t)
		if exit.Reason != "process_exit" || exit.Code != 3 {
			t.Errorf("the terminal ended with %+v, want status 3", exit)
		}
		output := string(must(io.ReadAll(terminal))(t))
		check(t, sameBytes(output[max(0, strings.Index(output, start)):], want))
	})
}

// insist repeats a call that the Gateway refuses, as it may during a change,
// without asking the node. A timeout means that it asked and the answer was lost.
func insist[T any](t *testing.T, call func() (T, error)) (result T) {
	t.Helper()
	eventually(t, func() (err error) {
		result, err = call()
		if err != nil && strings.Contains(err.Error(), "timed out") {
			t.Fatal(err)
		}
		return err
	})
	return result
}

// keepPairingsChanging has the Gateway write its list of devices again and again, until stop is called.
func (d *desk) keepPairingsChanging() (stop func()) {
	ctx, cancel := context.WithCancel(d.ctx)
	var renaming sync.WaitGroup
	renaming.Go(func() {
		for n := 0; ctx.Err() == nil; n++ {
			err := d.operator.Call(d.ctx, "device.pair.rename", openclaw.Params{"deviceId": d.host.ID, "label": fmt.Sprint("label ", n)}, nil)
			if err != nil {
				d.t.Error(err)
				return
			}
			time.Sleep(changeInterval)
		}
	})
	return func() {
		cancel()
		renaming.Wait()
	}
}

// standInForCodex makes the node's terminals run a shell script, for output that Codex cannot be made to give.
func (d *desk) standInForCodex(script string) {
	d.t.Helper()
	path := filepath.Join(d.home.UserDir, "stand-in")
	check(d.t, os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	d.flags = append(d.flags, "--codex", path)
}

// mixedText has characters of every length, escape sequences, and all that JSON must escape.
func mixedText(size int) string {
	pieces := []string{"plain ", "é", "漢字", "🚀", "\r\n", "\n", "\x1b[1;32m", "\x1b[0m", "\x1b[6n", `"`, `\`, "\x00", "\u2028"}
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprint(&text, pieces[random.IntN(len(pieces))], random.IntN(1000))
	}
	return text.String()
}

func sameBytes(got, want string) error {
	if got == want {
		return nil
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	return fmt.Errorf("got %d bytes, want %d; from byte %d got %.40q, want %.40q", len(got), len(want), at, got[at:], want[at:])
}
