package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"codex-node/agent/link"
	"codex-node/agent/relay/mux"
)

const (
	maxHelloBytes = 256
	// maxConnectBytes is the Gateway's own limit before hello-ok.
	maxConnectBytes = 64 << 10
	// hangUpTimeout is how long a node gets to read the last frame and hang
	// up. Closing first could reset the connection, and lose that frame.
	hangUpTimeout = 2 * time.Second
)

// refusal is a reason that the node is told.
type refusal struct {
	kind   mux.Kind // mux.Refused or mux.Unavailable
	reason string
	detail error // for the log alone: the peer is a stranger
}

func (r *refusal) Error() string {
	if r.detail != nil {
		return r.detail.Error()
	}
	return r.reason
}

// handshake passes on the challenge, one connect request, and the answer. It
// returns the Gateway's socket if that was hello-ok. Until then a peer gets no
// yamux session, no decompression and no second message.
func (s *server) handshake(ctx context.Context, node *tls.Conn, forwardedFor netip.Addr) (*link.Socket, error) {
	deadline, _ := ctx.Deadline()
	_ = node.SetDeadline(deadline)
	gateway, err := s.upgrade(ctx, node, forwardedFor)
	if err == nil {
		stop := context.AfterFunc(ctx, func() { _ = gateway.Close() })
		err = exchangeConnect(node, gateway)
		stop()
		if err == nil {
			return gateway, node.SetDeadline(time.Time{})
		}
		_ = gateway.Close()
	}
	if frame := closingFrame(err); frame != nil {
		_ = node.SetDeadline(time.Now().Add(hangUpTimeout))
		_, _ = node.Write(frame)
		_, _ = io.CopyN(io.Discard, node, 2*maxConnectBytes)
	}
	return nil, err
}

// closingFrame returns the frame that tells the node of err, if it is to be told.
func closingFrame(err error) mux.Packed {
	if closed, ok := errors.AsType[*link.CloseError](err); ok {
		return mux.PackClose(closed)
	}
	if refused, ok := errors.AsType[*refusal](err); ok {
		return mux.Plain(refused.kind, []byte(refused.reason))
	}
	return nil
}

func (s *server) upgrade(ctx context.Context, node *tls.Conn, forwardedFor netip.Addr) (*link.Socket, error) {
	kind, version, err := mux.ReadPlain(node, maxHelloBytes)
	if err != nil {
		return nil, err
	}
	if kind != mux.Hello || string(version) != mux.Version {
		return nil, &refusal{kind: mux.Refused, reason: fmt.Sprintf("it speaks %s, and the node %q; upgrade the older of the two", mux.Version, version)}
	}
	// This is the only way to the Gateway, and it always names a remote peer.
	// Without that the Gateway would trust the connection as local.
	gateway, err := link.DialFor(ctx, s.Gateway, forwardedFor)
	if errors.Is(err, link.ErrUntrustedProxy) {
		return nil, &refusal{kind: mux.Refused, reason: link.ErrUntrustedProxy.Error() +
			`; on the Gateway's host, add the address that the relay dials from to gateway.trustedProxies: ` +
			`openclaw config set gateway.trustedProxies '["127.0.0.1"]'`}
	}
	if err != nil {
		return nil, &refusal{mux.Unavailable, "it cannot reach the Gateway; the relay's log has the cause", err}
	}
	return gateway, nil
}

func exchangeConnect(node *tls.Conn, gateway *link.Socket) error {
	if _, err := node.Write(mux.Plain(mux.Ready)); err != nil {
		return err
	}
	challenge, err := gateway.Read()
	if err != nil {
		return lostGateway(err)
	}
	if _, err := node.Write(mux.Plain(mux.Message, challenge)); err != nil {
		return err
	}

	kind, connect, err := mux.ReadPlain(node, maxConnectBytes)
	if errors.Is(err, mux.ErrViolation) {
		return &refusal{kind: mux.Refused, reason: err.Error()}
	}
	if err != nil {
		return err
	}
	if kind != mux.Message {
		connect = nil
	}
	if err := checkConnect(connect); err != nil {
		return &refusal{kind: mux.Refused, reason: fmt.Sprintf(`only a connect request with the role "node" is passed on: %v`, err)}
	}
	_ = gateway.Write(link.Message{Parts: [][]byte{connect}}) // Read has the reason for a failure

	for {
		answer, err := gateway.Read()
		if err != nil {
			return lostGateway(err)
		}
		if isHelloOK(answer) {
			_, err = node.Write(mux.Plain(mux.Admitted, answer))
			return err
		}
		if _, err := node.Write(mux.Plain(mux.Message, answer)); err != nil {
			return err
		}
	}
}

// lostGateway gives the node a close as it came, and anything else in general words.
func lostGateway(err error) error {
	if _, ok := errors.AsType[*link.CloseError](err); ok {
		return err
	}
	return &refusal{mux.Unavailable, "it lost its connection to the Gateway", err}
}
