package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"codex-node/agent/link"
)

const (
	defaultTick = 30 * time.Second
	// missedTicks of silence mean that the socket is dead, though it looks open.
	missedTicks = 2
)

var errLinkLost = errors.New("the link to the Gateway was lost")

// session is one accepted connection, over either transport.
type session struct {
	agent       *Agent
	conn        link.Conn
	tick        time.Duration
	maxPayload  int
	deviceToken string
	methods     []string // that the Gateway offers
	lastID      atomic.Uint64
	// connected ends with the connection, and has the reason as its cause.
	connected  context.Context
	disconnect context.CancelCauseFunc
	// approved tells trackApproval that the Gateway has approved all our commands.
	approved chan struct{}

	mu         sync.Mutex
	unanswered map[string]*sentRequest
	invokes    map[string]*invoke
}

func newSession(a *Agent, conn link.Conn, greeting *hello) *session {
	tick := time.Duration(max(greeting.Policy.TickIntervalMs, 0)) * time.Millisecond
	maxPayload := cmp.Or(max(greeting.Policy.MaxPayload, 0), link.MaxMessageBytes)
	s := &session{
		agent:       a,
		conn:        conn,
		tick:        cmp.Or(tick, defaultTick),
		maxPayload:  min(maxPayload, link.MaxMessageBytes),
		deviceToken: greeting.Auth.DeviceToken,
		methods:     greeting.Features.Methods,
		approved:    make(chan struct{}, 1),
		unanswered:  map[string]*sentRequest{},
		invokes:     map[string]*invoke{},
	}
	s.connected, s.disconnect = context.WithCancelCause(context.Background())
	s.lastID.Store(connectID)
	return s
}

// serve reads frames until the connection ends, and returns why it did.
//
// This loop also answers the Gateway's pings and carries every keystroke, so it
// leaves all that can block to other goroutines: writing to the link, to the log
// and to the state folder.
func (s *session) serve(ctx context.Context) error {
	var background sync.WaitGroup
	background.Go(s.watchForSilence)
	background.Go(s.trackApproval)
	for {
		data, err := s.conn.Read()
		if err != nil {
			s.disconnect(err)
			break
		}
		s.dispatch(ctx, data)
	}
	s.conn.Close()
	s.abandonInvokes()
	background.Wait()
	return context.Cause(s.connected)
}

func (s *session) dispatch(ctx context.Context, data []byte) {
	f, err := parseFrame(data)
	if f.Type == "res" { // also one whose error has details of a shape that we do not know
		if r := s.forget(f.ID); r != nil {
			r.answer <- f
		}
		return
	}
	if err != nil {
		return
	}
	switch f.Event {
	case "node.invoke.request":
		s.startInvoke(ctx, f)
	case "node.invoke.input":
		s.input(f)
	case "node.invoke.cancel":
		s.cancelInvoke(f)
	case "node.pair.resolved":
		s.pairingResolved(f)
	}
}

func (s *session) watchForSilence() {
	limit := missedTicks*s.tick + s.tick/6 // a tick may be a little late
	for {
		left := limit - time.Since(s.conn.LastHeard())
		if left <= 0 {
			s.disconnect(fmt.Errorf("nothing came from the Gateway for %s", limit.Round(time.Second)))
			s.conn.Close()
			return
		}
		if !sleep(s.connected, left) {
			return
		}
	}
}
