package relay_test

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"codex-node/agent/link"
	"codex-node/agent/link/linktest"
	"codex-node/agent/relay"
	"codex-node/agent/relay/relaytest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// relayProcess runs the real program, built without the race detector, whose
// shadow memory would be measured too.
func relayProcess(t *testing.T, gatewayURL string) (address relay.Address, peakMiB func() int) {
	if runtime.GOOS != "linux" {
		t.Skip("peak memory is read from /proc")
	}
	dir := t.TempDir()
	program := filepath.Join(dir, "codex-node")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "codex-node/cmd/codex-node").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	cmd := exec.CommandContext(t.Context(), program, "relay", "--listen", "127.0.0.1:0", "--gateway", gatewayURL, "--state-dir", dir)
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	address, err = relay.ParseAddress(line)
	if err != nil {
		t.Fatal(err)
	}
	return address, func() int {
		status, err := os.ReadFile("/proc/" + strconv.Itoa(cmd.Process.Pid) + "/status")
		if err != nil {
			t.Fatal(err)
		}
		kib, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
		return kib >> 10
	}
}

func TestTwoHundredNodesAndAStalledOne(t *testing.T) {
	t.Parallel()
	const nodes = 200
	// The long form has every node send a full page at once, and more get an upload.
	pages, uploads := 10, 2
	if os.Getenv("CODEX_NODE_LONG") == "1" {
		pages, uploads = nodes, 8
	}
	g := newGateway(t)
	address, peakMiB := relayProcess(t, g.url)

	// One node vanishes with a page half sent and the largest upload queued for it.
	network := linktest.New(t, address.HostPort, slow)
	stalled, stalledSocket := g.admit(dial(t, relay.Address{HostPort: network.Addr(), Fingerprint: address.Fingerprint}))
	var stalling sync.WaitGroup
	defer stalling.Wait()
	defer stalled.Close()
	stalling.Go(func() { _ = stalled.Write(link.Message{Parts: [][]byte{noise(4 << 20)}}) })
	waitFor(t, "the page to start", func() bool { return network.BytesUp() > 10_000 })
	network.Stall()
	upload := request("upload", noise(22_400_000))
	stalledSocket.send(upload)

	page := transcriptPage(t)
	var everyone sync.WaitGroup
	start := make(chan struct{})
	for i := range nodes {
		n, s := g.admit(dial(t, address))
		ask, answer := request("read", nil), page[:100_000]
		if i < pages {
			answer = page
		}
		if i < uploads {
			ask = upload
		}
		everyone.Go(func() {
			<-start
			if got, err := n.Read(); !bytes.Equal(got, ask) {
				t.Errorf("node %d got %d bytes, %v", i, len(got), err)
			}
			n.send("terminal", []byte("output"))
			n.send("", answer)
		})
		everyone.Go(func() {
			<-start
			s.send(ask)
			first, _ := s.read()
			second, err := s.read()
			if string(first) != "output" {
				first, second = second, first
			}
			if string(first) != "output" || !bytes.Equal(second, answer) {
				t.Errorf("node %d answered with %d and %d bytes, %v", i, len(first), len(second), err)
			}
		})
	}
	idle := peakMiB()
	close(start)
	everyone.Wait()
	peak := peakMiB()
	t.Logf("the relay's peak memory: %d MiB with all connected, %d MiB after all answered", idle, peak)
	if peak == 0 || peak >= 100 {
		t.Errorf("the relay peaked at %d MiB", peak)
	}
}

// The relay drops a stalled link in the end. Others must not have to wait for that.
func TestOthersAreServedWhileAStalledNodeHoldsItsShare(t *testing.T) {
	g := newGateway(t)
	r := relaytest.Start(t, g.url)
	network := linktest.New(t, r.Address.HostPort, linktest.Shape{})
	_, stalled := g.admit(dial(t, r.Via(network.Addr())))
	network.Stall()
	large := request("upload", noise(1<<20))
	for range 8 {
		stalled.send(large)
	}
	stalled.CloseRead(stalled.ctx)

	n, s := g.admit(dial(t, r.Address))
	go s.send(large)
	expect(t, n.receive(), large)
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() { n.send("", large) })
	expect(t, s.receive(), large)
	if err := stalled.Ping(stalled.ctx); err != nil {
		t.Errorf("the stalled link was dropped first: %v", err)
	}
}
