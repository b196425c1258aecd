package relay_test

import (
	"bytes"
	"fmt"
	"go/build"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/agent/link"
	"codex-node/agent/link/linktest"
	"codex-node/agent/relay/relaytest"
)

const pageBytes = 2_600_000

// transcriptPage is a page of turns in which Codex reads source code, with no
// text repeated. The code is Go's own, being at hand wherever this runs.
func transcriptPage(tb testing.TB) []byte {
	random := rand.New(rand.NewPCG(5, 6))
	page := []byte(`{"type":"req","id":"9","method":"node.invoke.result","params":{"payload":[`)
	err := filepath.WalkDir(filepath.Join(build.Default.GOROOT, "src", "cmd", "go", "internal"), func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || len(page) > pageBytes {
			return err
		}
		source, err := os.ReadFile(path)
		for output := range slices.Chunk(source, 8000) {
			page = fmt.Appendf(page, `{"type":"commandExecution","id":"call_%x%x","command":"cat %s","exitCode":0,"durationMs":%d,"aggregatedOutput":`,
				random.Uint64(), random.Uint64(), filepath.Base(path), random.IntN(900))
			page, _ = jsontext.AppendQuote(page, output) // a character that was cut is replaced
			page = append(page, "},"...)
		}
		return err
	})
	if err != nil || len(page) < pageBytes {
		tb.Fatalf("only %d bytes of Go's source: %v", len(page), err)
	}
	return page[:pageBytes]
}

// desk is a node that echoes keys and answers a request with a page.
type desk struct {
	gateway       *socket
	network       *linktest.Link // nil on plain loopback
	echoes, pages chan struct{}
}

func newDesk(b *testing.B, relayed bool, shape linktest.Shape, page []byte) *desk {
	g := newGateway(b)
	d := &desk{echoes: make(chan struct{}, 1), pages: make(chan struct{}, 1)}
	via := func(target string) string {
		if shape == (linktest.Shape{}) {
			return target
		}
		d.network = linktest.New(b, target, shape)
		return d.network.Addr()
	}
	var n node
	if relayed {
		r := relaytest.Start(b, g.url)
		n = dial(b, r.Via(via(r.Address.HostPort)))
	} else {
		conn, err := link.Dial(b.Context(), link.Gateway{URL: "ws://" + via(strings.TrimPrefix(g.url, "ws://"))})
		n = challenged(b, conn, err)
	}
	n, d.gateway = g.admit(n)

	var running sync.WaitGroup
	b.Cleanup(func() { n.Close(); running.Wait() })
	running.Go(func() {
		for message, err := n.Read(); err == nil; message, err = n.Read() {
			switch {
			case bytes.Equal(message, pageRequest):
				running.Go(func() { _ = n.Write(link.Message{Parts: [][]byte{page}}) })
			case bytes.Equal(message, key):
				running.Go(func() { _ = n.Write(link.Message{Parts: [][]byte{echo}, Terminal: "typing"}) })
			case bytes.Equal(message, floodRequest):
				terminal := fmt.Sprint("flood ", time.Now().UnixNano())
				running.Go(func() {
					for chunk := range slices.Chunk(page, chunkBytes) {
						_ = n.Write(link.Message{Parts: [][]byte{chunk}, Terminal: terminal})
					}
				})
			}
		}
	})
	running.Go(func() {
		for message, err := d.gateway.read(); err == nil; message, err = d.gateway.read() {
			switch {
			case bytes.Equal(message, echo):
				_ = d.gateway.Write(d.gateway.ctx, websocket.MessageText, acknowledgement)
				d.echoes <- struct{}{}
			case len(message) == pageBytes:
				d.pages <- struct{}{}
			}
		}
	})
	return d
}

const chunkBytes = 16 << 10

var (
	key             = input("typing", []byte("k"))
	echo            = []byte(`{"type":"req","id":"8","method":"node.invoke.progress","params":{"invokeId":"typing","seq":2,"chunk":"k"}}`)
	acknowledgement = []byte(`{"type":"res","id":"8","ok":true,"payload":{"ok":true,"ignored":false}}`)
	pageRequest     = request("page", nil)
	floodRequest    = request("flood", nil)
)

func (d *desk) echoTime() time.Duration {
	start := time.Now()
	d.gateway.send(key)
	<-d.echoes
	return time.Since(start)
}

func overBothLinks(b *testing.B, run func(b *testing.B, relayed bool)) {
	b.Run("direct", func(b *testing.B) { run(b, false) })
	b.Run("relay", func(b *testing.B) { run(b, true) })
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// BenchmarkPage times a page on a new link, which has yet to learn its rate,
// while someone types.
func BenchmarkPage(b *testing.B) {
	page := transcriptPage(b)
	for _, megabits := range []int{2, 100} {
		shape := linktest.Shape{Up: megabits * 1e6, Down: max(20, megabits) * 1e6, RoundTrip: 40 * time.Millisecond}
		b.Run(fmt.Sprintf("%dMbit-40ms", megabits), func(b *testing.B) {
			overBothLinks(b, func(b *testing.B, relayed bool) {
				var total, worstEcho time.Duration
				var sent int64
				for b.Loop() {
					d := newDesk(b, relayed, shape, page)
					arrived := make(chan time.Duration, 1)
					start := time.Now()
					go func() { <-d.pages; arrived <- time.Since(start) }()
					d.gateway.send(pageRequest)
					for len(arrived) == 0 {
						worstEcho = max(worstEcho, d.echoTime())
					}
					total, sent = total+<-arrived, d.network.BytesUp()
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(milliseconds(total)/float64(b.N), "page-ms")
				b.ReportMetric(milliseconds(worstEcho), "worst-echo-ms")
				b.ReportMetric(pageBytes/float64(sent), "compression")
			})
		})
	}
}

// BenchmarkEchoBesideBusyTerminals types while four terminals print without pause.
func BenchmarkEchoBesideBusyTerminals(b *testing.B) {
	page := transcriptPage(b)
	d := newDesk(b, true, linktest.Shape{Up: 2e6, Down: 20e6, RoundTrip: 40 * time.Millisecond}, page)
	for range 4 {
		d.gateway.send(floodRequest)
	}
	var worst time.Duration
	for b.Loop() {
		worst = max(worst, d.echoTime())
	}
	b.ReportMetric(milliseconds(worst), "worst-echo-ms")
}

// BenchmarkLoopbackEcho types with a pause between keys, as people do, so that
// every thread on the way has to be woken.
func BenchmarkLoopbackEcho(b *testing.B) {
	overBothLinks(b, func(b *testing.B, relayed bool) {
		d := newDesk(b, relayed, linktest.Shape{}, nil)
		var times []time.Duration
		for b.Loop() {
			time.Sleep(time.Millisecond)
			times = append(times, d.echoTime())
		}
		slices.Sort(times)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(milliseconds(times[len(times)/2]), "median-echo-ms")
	})
}
