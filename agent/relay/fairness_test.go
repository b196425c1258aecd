package relay_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"

	"codex-node/agent/link"
	"codex-node/agent/link/linktest"
	"codex-node/agent/relay"
	"codex-node/agent/relay/mux"
	"codex-node/agent/relay/relaytest"
)

func incompressible(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

// exchange sends a message each way, and returns when both have arrived.
func exchange(t *testing.T, n node, s *socket, message []byte) {
	t.Helper()
	var sending sync.WaitGroup
	sending.Go(func() { n.send("", message) })
	expect(t, s.receive(), message)
	sending.Go(func() { s.send(message) })
	expect(t, n.receive(), message)
	sending.Wait()
}

func TestSlowNodesDoNotBlockAFastOnesPage(t *testing.T) {
	t.Parallel()
	g := newGateway(t)
	r := relaytest.Start(t, g.url)
	page := incompressible(11 << 20)
	var sending sync.WaitGroup
	defer sending.Wait()
	var networks []*linktest.Link
	for range 3 {
		network := linktest.New(t, r.Address.HostPort, linktest.Shape{Up: 2e6, Down: 2e6})
		n, _ := g.admit(dial(t, r.Via(network.Addr())))
		defer n.Close()
		sending.Go(func() { _ = n.Write(link.Message{Parts: [][]byte{page}}) })
		waitFor(t, "the slow page to start", func() bool { return network.BytesUp() > 50_000 })
		networks = append(networks, network)
	}

	n, s := g.admit(dial(t, r.Address))
	exchange(t, n, s, page)
	for _, network := range networks {
		if network.BytesUp() >= int64(len(page)) {
			t.Error("a slow page arrived before the fast one")
		}
	}
}

// pausedNode has sent all but the last frame of a page.
type pausedNode struct {
	session      *mux.Session
	gateway      *socket
	gatewayEnded chan struct{}
	page         []byte
}

func (*pausedNode) Heard()                                       {}
func (*pausedNode) Receive(context.Context, *mux.Incoming) error { return mux.ErrViolation }

// pauseInPage returns once the relay has read what was sent. The Gateway's end
// reads meanwhile, and gives each whole message to arrived.
func pauseInPage(t *testing.T, g *gateway, address relay.Address, fragments int, arrived chan<- []byte) *pausedNode {
	conn := rawLink(t, address, mux.Plain(mux.Hello, []byte(mux.Version)), mux.Plain(mux.Message, []byte(nodeConnect)))
	p := &pausedNode{gateway: <-g.sockets, gatewayEnded: make(chan struct{})}
	p.gateway.receive()
	p.gateway.send([]byte(helloOK))
	for {
		kind, _, err := mux.ReadPlain(conn, 1000)
		check(t, err)
		if kind == mux.Admitted {
			break
		}
	}
	session, err := mux.StartNode(conn, p)
	check(t, err)
	p.session = session
	t.Cleanup(func() { _ = session.Fail(mux.ErrCut); _ = session.Wait(); <-p.gatewayEnded })
	go func() {
		defer close(p.gatewayEnded)
		for {
			message, err := p.gateway.read()
			if err != nil {
				return
			}
			arrived <- message
		}
	}()

	fragment := incompressible(mux.FragmentBytes)
	p.page = bytes.Repeat(fragment, fragments)
	for range fragments {
		check(t, session.Send("page", mux.Plain(mux.Fragment, fragment)))
	}
	check(t, session.Flush(t.Context()))
	return p
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestNoNodeWaitsForMemoryThatOthersHold(t *testing.T) {
	t.Parallel()
	const terminals = 32
	g := newGateway(t)
	r := relaytest.Start(t, g.url)
	arrived := make(chan []byte, 2*terminals)
	// The first two fill the relay's 24 MiB. The third gets none of it.
	first := pauseInPage(t, g, r.Address, 48, arrived)
	second := pauseInPage(t, g, r.Address, 48, arrived)
	third := pauseInPage(t, g, r.Address, 8, arrived)

	n, s := g.admit(dial(t, r.Address))
	exchange(t, n, s, request("upload", noise(11<<20)))

	// An echo still overtakes a page that is held.
	check(t, first.session.Send("typing", mux.Plain(mux.Message, []byte("echo"))))
	expect(t, <-arrived, []byte("echo"))

	// Output must wait behind a page that is being passed on as it comes. However
	// much of it there is, it must not keep the rest of that page from coming.
	output := incompressible(16 << 10)
	for i := range terminals {
		check(t, third.session.Send(strconv.Itoa(i), mux.Plain(mux.Message, output)))
	}
	for _, p := range []*pausedNode{first, second, third} {
		check(t, p.session.Send("page", mux.Plain(mux.Message, []byte("end"))))
		expect(t, <-arrived, append(p.page, "end"...))
	}
	for range terminals {
		expect(t, <-arrived, output)
	}
}

func TestTheGatewayNeverGetsTheStartOfAPageThatWasPassedOnAsItCame(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*mux.Session){
		"a cut":                func(s *mux.Session) { _ = s.Fail(mux.ErrCut) },
		"a frame of the relay": func(s *mux.Session) { _ = s.Send("page", mux.Plain(mux.Closed, []byte("no"))) },
	} {
		t.Run(name, func(t *testing.T) {
			g := newGateway(t)
			r := relaytest.Start(t, g.url)
			arrived := make(chan []byte, 1)
			p := pauseInPage(t, g, r.Address, 80, arrived) // more than a link may hold
			end(p.session)
			<-p.gatewayEnded
			if len(arrived) > 0 {
				t.Errorf("the Gateway got %d bytes", len(<-arrived))
			}
		})
	}
}
