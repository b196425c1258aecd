//go:build unix

package agent_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"codex-node/agent"
	"codex-node/agent/config"
	"codex-node/agent/gatewaytest"
	"codex-node/agent/link/linktest"
	"codex-node/nodecmd/assistant"
	"codex-node/store/storetest"
)

// rounds returns how often a fault test repeats itself.
func rounds(quick, long int) int {
	if os.Getenv("CODEX_NODE_LONG") != "" {
		return long
	}
	return quick
}

// footprint is what a leak would raise.
type footprint struct{ goroutines, descriptors, heapKiB int }

func measure(t *testing.T) footprint {
	runtime.GC()
	runtime.GC() // the first only retires pooled buffers
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	dir, err := os.Open("/dev/fd")
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return footprint{runtime.NumGoroutine(), len(names), int(memory.HeapAlloc >> 10)}
}

// staysFlat allows for the database connections that a busier moment opens.
func (d *desk) staysFlat(before footprint) {
	d.t.Helper()
	var after footprint
	defer func() { d.t.Logf("before %+v, after %+v", before, after) }()
	d.until("a footprint as small as before", func(agent.Status) bool {
		after = measure(d.t)
		return after.goroutines <= before.goroutines+3 && after.descriptors <= before.descriptors+8 && after.heapKiB <= before.heapKiB+2048
	})
}

// soloDesk is a desk with the process to itself, so that its footprint can be measured.
func soloDesk(t *testing.T) *desk {
	d := setUpDesk(t, gatewaytest.Options{}, echoer, time.Duration(rounds(2, 20))*time.Minute)
	d.log.discard = true
	return d
}

func TestLinkCutsAtRandomMoments(t *testing.T) {
	d, random := soloDesk(t), rand.New(rand.NewPCG(5, 6))
	reply := strings.Repeat("long ", 100_000)
	d.home.AddTurn(d.thread.ID, storetest.Turn{Prompt: "go", Reply: reply})
	network := linktest.New(t, d.gateway.Addr(), linktest.Shape{RoundTrip: 2 * time.Millisecond})
	d.hurry = true
	d.start(config.Choices{Host: new(network.Addr())}, sharedSecret)
	node := d.next()
	_, pid := d.openEchoer(node)
	before := measure(t)

	for range rounds(40, 1000) {
		// The cut falls in the dial, the handshake, a page or a terminal.
		round, cut := context.WithTimeout(d.ctx, time.Duration(random.IntN(40_000))*time.Microsecond)
		for node != nil {
			node.Start(resumeCommand, d.resumeParams()).Input("key\r")
			if page, err := node.Call(round, turnsCommand, `{"threadId":"`+d.thread.ID+`"}`); err != nil {
				node, _ = d.gateway.Next(round)
			} else if !strings.Contains(string(page), reply) {
				t.Fatalf("a page of %d bytes is not whole", len(page))
			}
		}
		<-round.Done()
		cut()
		network.Cut()
		wait, stop := context.WithTimeout(d.ctx, time.Duration(random.IntN(10_000))*time.Microsecond)
		node, _ = d.gateway.Next(wait)
		stop()
	}

	network.Cut()
	for {
		node = d.next()
		if _, err := node.Call(d.ctx, listCommand, ""); err == nil {
			break
		}
	}
	if _, samePID := d.openEchoer(node); samePID != pid {
		t.Errorf("%s became %s", pid, samePID)
	}
	for _, connect := range d.gateway.Connects() {
		if connect.Device.ID != node.Connect.Device.ID {
			t.Fatal("a second identity connected")
		}
	}
	d.staysFlat(before)
}

func TestManyRequestsAndTerminalsLeaveNothingBehind(t *testing.T) {
	d, random := soloDesk(t), rand.New(rand.NewPCG(7, 8))
	ids := d.home.AddMany(200, func(i int) storetest.Thread { return storetest.Thread{Legacy: i%2 == 0} })
	d.cacheDir = t.TempDir()
	d.start(config.Choices{Pair: new(d.gateway.SetupCode()), Assistant: new("read")}, config.Secrets{})
	node := d.next()
	searches := 0
	// Each search has a new turn to index, so the index's files keep being replaced.
	search := func() {
		searches++
		id, word := ids[random.IntN(len(ids))], fmt.Sprintf("zebra%dx", searches)
		d.home.AddTurn(id, storetest.Turn{Prompt: word})
		found, err := node.Call(d.ctx, assistant.CallCommand, `{"server":"codex-desk","tool":"search","arguments":{"query":"`+word+`"}}`)
		if err != nil || !strings.Contains(string(found), id) {
			t.Fatalf("a search for %s, which is in %s, gave %s, %v", word, id, found, err)
		}
	}
	work := func(terminals int) {
		for range terminals {
			terminal, _ := d.openEchoer(node)
			var calls []*gatewaytest.Invoke
			for range 25 {
				thread := `{"threadId":"` + ids[random.IntN(len(ids))] + `"}`
				calls = append(calls, node.Start(turnsCommand, thread), node.Start("codex.sessionCatalog.transcript.read.v1", thread),
					node.Start(listCommand, fmt.Sprintf(`{"searchTerm":"%d"}`, random.IntN(1000))), node.Start(listCommand, ""))
			}
			search()
			for _, call := range calls {
				_, err := call.Result(d.ctx)
				d.check(err)
			}
			if random.IntN(2) == 0 {
				terminal.Cancel()
			} else {
				terminal.Input("\x04")
			}
			_, err := terminal.Result(d.ctx)
			d.check(err)
			d.hasNoTerminal()
		}
	}
	work(4) // fills the caches
	before := measure(t)
	work(rounds(12, 1000))
	d.staysFlat(before)
}
