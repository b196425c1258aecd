package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"codex-node/agent/link"
)

const (
	defaultTick = 30 * time.Second
	// missedTicks of silence mean that the socket is dead, though it looks open.
	missedTicks = 2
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

	mu       sync.Mutex
	awaiting map[uint64]func(*frame)
	invokes  map[string]*invoke
}

func newSession(a *Agent, conn link.Conn, greeting *hello) *session {
	s := &session{
		agent: a, conn: conn,
		tick:       cmp.Or(time.Duration(max(greeting.Policy.TickIntervalMs, 0))*time.Millisecond, defaultTick),
		maxPayload: min(cmp.Or(max(greeting.Policy.MaxPayload, 0), link.MaxMessageBytes), link.MaxMessageBytes),
		chores:     make(chan func(), maxQueuedChores),
		awaiting:   map[uint64]func(*frame){}, invokes: map[string]*invoke{},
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
	s.later(s.probe)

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
		s.later(func() {
			s.agent.saveIfUnsaved()
			// The Gateway does not promise to deliver the news of an approval.
			if s.agent.Status().State != Ready {
				s.probe()
			}
		})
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
	request := s.request(nil, "node.event", func(answer *frame) {
		refusal := answer.failure()
		usable := refusal == nil || refusal.Details.Code != "PAIRING_CHANGED"
		s.later(func() { s.agent.reportApproval(usable, false) })
	})
	s.write(link.Message{Parts: [][]byte{append(request, `{"event":"codex-node.probe"}}`...)}})
}

// request starts a request in out. The read loop calls answered, which may be nil.
func (s *session) request(out []byte, method string, answered func(*frame)) []byte {
	id := s.lastID.Add(1)
	if answered != nil {
		s.mu.Lock()
		s.awaiting[id] = answered
		s.mu.Unlock()
	}
	return appendRequest(out, id, method)
}

// write needs no error: a failed write closes the connection, which ends serve.
func (s *session) write(message link.Message) { _ = s.conn.Write(message) }

func (s *session) acknowledge(answer *frame) {
	id, _ := strconv.ParseUint(answer.ID, 10, 64)
	s.mu.Lock()
	answered := s.awaiting[id]
	delete(s.awaiting, id)
	s.mu.Unlock()
	if answered != nil {
		answered(answer)
	} else if refusal := answer.failure(); refusal != nil {
		s.later(func() { s.agent.options.Log.Warn("the Gateway refused a result", "error", refusal) })
	}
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
