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
	// probePatience tells a missing approval from a Gateway that is busy saving one.
	probePatience = 1500 * time.Millisecond
	// maxQueuedChores bounds the refusals waiting to be sent. When even those
	// cannot be written, further ones are dropped and the Gateway times them out.
	maxQueuedChores = 1024
)

var errLinkLost = errors.New("the link to the Gateway was lost")

// session is one accepted connection, over either transport.
type session struct {
	agent      *Agent
	conn       link.Conn
	tick       time.Duration
	maxPayload int
	lastID     atomic.Uint64
	// chores are writes and saves on behalf of the read loop, which must never
	// block: it answers the Gateway's pings and carries every keystroke.
	chores chan func()
	// reprobe asks again while an approval is missing: the news of it can get lost.
	reprobe *time.Timer
	// keptBytes is the size of the results that are kept until acknowledged.
	keptBytes atomic.Int64

	mu       sync.Mutex
	awaiting map[uint64]*outgoing
	invokes  map[string]*invoke
}

func newSession(a *Agent, conn link.Conn, greeting *hello) *session {
	s := &session{
		agent: a, conn: conn,
		tick:       cmp.Or(time.Duration(max(greeting.Policy.TickIntervalMs, 0))*time.Millisecond, defaultTick),
		maxPayload: min(cmp.Or(max(greeting.Policy.MaxPayload, 0), link.MaxMessageBytes), link.MaxMessageBytes),
		chores:     make(chan func(), maxQueuedChores),
		awaiting:   map[uint64]*outgoing{}, invokes: map[string]*invoke{},
	}
	s.lastID.Store(connectID)
	return s
}

// serve reads frames until the connection ends, and returns why it did.
func (s *session) serve(ctx context.Context) error {
	alive, end := context.WithCancelCause(context.Background())
	var helpers sync.WaitGroup
	helpers.Go(func() { s.watchForSilence(alive, end) })
	helpers.Go(func() {
		for chore := range s.chores {
			chore()
		}
	})
	s.reprobe = time.AfterFunc(0, s.probe)
	defer s.reprobe.Stop()

	for {
		data, err := s.conn.Read()
		if err != nil {
			end(err)
			break
		}
		s.dispatch(ctx, data)
	}
	s.conn.Close()
	s.abandonInvokes()
	close(s.chores)
	helpers.Wait()
	return context.Cause(alive)
}

func (s *session) dispatch(ctx context.Context, data []byte) {
	f, err := parseFrame(data)
	if f.Type == "res" { // also one whose error has details of a shape that we do not know
		s.acknowledge(f)
		return
	}
	if err != nil {
		return
	}
	switch f.Event {
	case "node.invoke.request":
		s.begin(ctx, f)
	case "node.invoke.input":
		s.input(f)
	case "node.invoke.cancel":
		s.cancel(f)
	case "node.pair.resolved":
		var resolved struct {
			NodeID   string `json:"nodeId"`
			Decision string `json:"decision"`
		}
		if f.decode(&resolved) == nil && resolved.NodeID == s.agent.folder.Identity.NodeID && resolved.Decision == "approved" {
			s.later(func() { s.agent.reportApproval(true, true) })
		}
	case "tick":
		s.later(s.agent.saveIfUnsaved)
	}
}

// later hands work from the read loop to the one goroutine that does it, in order.
func (s *session) later(chore func()) {
	select {
	case s.chores <- chore:
	default:
	}
}

// probe finds out whether our commands are approved, which the greeting does not
// say: the Gateway refuses any event from a node that is still waiting.
func (s *session) probe() {
	s.send(&outgoing{
		method: "node.event", Message: link.Message{Parts: [][]byte{[]byte(`{"event":"codex-node.probe"}`)}}, patience: probePatience,
		answered: func(answer *frame) {
			refusal := answer.failure()
			usable := refusal == nil || refusal.Details.Code != "PAIRING_CHANGED"
			s.later(func() { s.agent.reportApproval(usable, false) })
			if !usable {
				s.reprobe.Reset(approvalRetry)
			}
		},
	})
}

func (s *session) watchForSilence(alive context.Context, end context.CancelCauseFunc) {
	limit := missedTicks*s.tick + s.tick/6 // a tick may be a little late
	for {
		left := limit - time.Since(s.conn.LastHeard())
		if left <= 0 {
			end(fmt.Errorf("nothing came from the Gateway for %s", limit.Round(time.Second)))
			s.conn.Close()
			return
		}
		select {
		case <-time.After(left):
		case <-alive.Done():
			return
		}
	}
}
