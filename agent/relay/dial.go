package relay

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"codex-node/agent/link"
	"codex-node/agent/relay/mux"
)

// Dial connects to the Gateway behind a relay. ctx bounds the attempt only.
//
// The first message written must be a node's connect request. Later ones wait
// until Read has seen the Gateway accept it.
func Dial(ctx context.Context, address Address) (link.Conn, error) {
	tcp, err := new(net.Dialer).DialContext(ctx, "tcp", address.HostPort)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the relay: %w", link.ExplainNoRoute(err))
	}
	config := link.PinnedTLS(address.Fingerprint)
	config.MinVersion = tls.VersionTLS13
	encrypted := tls.Client(tcp, config)

	stop := context.AfterFunc(ctx, func() { _ = tcp.Close() })
	err = greet(encrypted)
	if !stop() {
		err = fmt.Errorf("the relay did not answer: %w", ctx.Err())
	}
	if err != nil {
		_ = tcp.Close()
		return nil, err
	}
	return newConn(encrypted), nil
}

func greet(relay *tls.Conn) error {
	if err := relay.Handshake(); err != nil {
		if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
			return &link.SetupError{Err: errors.New("the relay's address does not speak TLS; is that the Gateway's port?")}
		}
		if pin, ok := errors.AsType[*link.PinError](err); ok {
			return &link.SetupError{Err: fmt.Errorf("the relay's certificate has the fingerprint %s, not the pinned %s; nothing was sent. "+
				"If the relay lost its relay.pem, restore that or make a new pairing: %s", pin.Got, pin.Want, PairAgain)}
		}
		return fmt.Errorf("no TLS connection to the relay: %w", err)
	}
	if _, err := relay.Write(mux.Plain(mux.Hello, []byte(mux.Version))); err != nil {
		return err
	}
	kind, content, err := mux.ReadPlain(relay, link.MaxMessageBytes)
	if err != nil || kind == mux.Ready {
		return err
	}
	return closingError(kind, content)
}

// closingError returns the error for a frame with which the relay ends a link.
func closingError(kind mux.Kind, content []byte) error {
	switch kind {
	case mux.Closed:
		return mux.ParseClose(content)
	case mux.Refused:
		return &link.SetupError{Err: fmt.Errorf("the relay refused: %s", content)}
	case mux.Unavailable:
		return fmt.Errorf("the relay says: %s", content)
	default:
		return fmt.Errorf("%w: it sent a frame of kind %d out of order", mux.ErrViolation, kind)
	}
}
