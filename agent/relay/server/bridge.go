package server

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"codex-node/agent/link"
	"codex-node/agent/relay/mux"
)

const (
	// smallBytes is the most that is unpacked in one go, without waiting for a
	// decoder. It is above any chunk of terminal output.
	smallBytes = 128 << 10
	// drainTimeout is how long whole messages may take to be passed on after
	// their sender has gone.
	drainTimeout = 3 * time.Second
)

// bridge carries an admitted node's messages until either side ends.
func (s *server) bridge(ctx context.Context, node net.Conn, gateway *link.Socket) error {
	memory := &account{budget: &s.memory}
	session, err := mux.StartRelay(node, &uplink{account: memory, gateway: gateway, unpacking: s.unpacking})
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() {
		_ = session.Fail(errors.New("the relay is stopping"))
		_ = gateway.Close()
	})()

	down := &downlink{session: session, memory: memory, packing: s.packing, queues: map[string]*queue{}}
	down.running.Go(func() {
		<-session.Context().Done()
		defer time.AfterFunc(drainTimeout, func() { _ = gateway.Close() }).Stop()
		_ = session.Wait()
		_ = gateway.Close()
	})
	defer down.running.Wait()

	err = down.pump(gateway)
	if session.Context().Err() != nil {
		return session.Wait()
	}
	err = lostGateway(err)
	defer time.AfterFunc(drainTimeout+farewellTimeout, func() { _ = session.Fail(err) }).Stop()
	draining, cancel := context.WithTimeout(session.Context(), drainTimeout)
	defer cancel()
	down.drain(draining)
	_ = session.Lane("farewell").Send(farewellFor(err))
	_ = session.Wait() // the node hangs up when it has read that
	return err
}

// uplink passes a node's messages to the Gateway. Each is whole by then, so the
// Gateway's socket is never held up by the slow link.
type uplink struct {
	*account
	gateway   *link.Socket
	unpacking chan struct{}
	small     sync.Mutex // lets one stream at a time hold a small message unpacked
}

// Deliver implements mux.RelayEnd. A failure to write is left for the Gateway's
// reader to report, which may yet find a close code.
func (u *uplink) Deliver(ctx context.Context, frames []mux.Frame) error {
	frame := frames[0]
	if frame.Size <= smallBytes {
		u.small.Lock()
		defer u.small.Unlock()
		message, err := frame.AppendTo(nil)
		if err == nil {
			_ = u.gateway.Write(link.Message{Parts: [][]byte{message}})
		}
		return err
	}
	var broken error
	_ = u.gateway.Stream(frame.Size, false, func(yield func([]byte, error) bool) {
		select {
		case u.unpacking <- struct{}{}:
			defer func() { <-u.unpacking }()
		case <-ctx.Done():
			yield(nil, context.Cause(ctx))
			return
		}
		frame.Parts()(func(part []byte, err error) bool {
			broken = err
			return yield(part, err)
		})
	})
	return broken
}
