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

// drainTimeout is how long whole messages may take to be passed on after their
// sender has gone.
const drainTimeout = 3 * time.Second

// forward carries an admitted node's messages until either side ends.
func (s *server) forward(ctx context.Context, node net.Conn, gateway *link.Socket) error {
	session, err := mux.StartRelay(node, &uplink{gateway: gateway, memory: &quota{shared: s.memory}})
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() {
		_ = session.Fail(errors.New("the relay is stopping"))
		_ = gateway.Close()
	})()

	var closing sync.WaitGroup
	defer closing.Wait()
	closing.Go(func() { closeGatewayAfter(session, gateway) })

	down := newDownlink(session, &quota{shared: s.memory})
	defer down.running.Wait()
	err = down.run(gateway)
	if session.Context().Err() != nil {
		return session.Wait()
	}
	err = lostGateway(err)
	closeNode(session, down, err)
	return err
}

// closeGatewayAfter closes the Gateway's socket when the session has ended and
// the node's last messages have been passed on.
func closeGatewayAfter(session *mux.Session, gateway *link.Socket) {
	<-session.Context().Done()
	timeout := time.AfterFunc(drainTimeout, func() { _ = gateway.Close() })
	defer timeout.Stop()
	_ = session.Wait()
	_ = gateway.Close()
}

// closeNode gives the node the Gateway's last messages and the cause of its
// going, and waits for the node to hang up.
func closeNode(session *mux.Session, down *downlink, cause error) {
	timeout := time.AfterFunc(drainTimeout+hangUpTimeout, func() { _ = session.Fail(cause) })
	defer timeout.Stop()
	ctx, cancel := context.WithTimeout(session.Context(), drainTimeout)
	defer cancel()
	_ = down.flush(ctx) // what takes longer is lost with the connection
	_ = session.Send("close", closingFrame(cause))
	_ = session.Wait()
}
