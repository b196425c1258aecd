// Package server is the relay: it runs beside a Gateway and passes on the
// connections of nodes, and of nobody else, marked as remote.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"codex-node/agent/link"
)

const (
	// defaultHandshakeTimeout is past the Gateway's own 15 s, so that its verdict is heard.
	defaultHandshakeTimeout = 20 * time.Second
	// acceptRetryDelay waits out a shortage of descriptors.
	acceptRetryDelay = 100 * time.Millisecond
)

// Config is what a relay needs. It holds no secret of the Gateway's.
type Config struct {
	Gateway     link.Gateway
	Certificate tls.Certificate
	Log         *slog.Logger
	// HandshakeTimeout bounds the time from accept to hello-ok. Zero is 20 s.
	HandshakeTimeout time.Duration
}

type server struct {
	Config
	tls     *tls.Config
	limiter *limiter
	memory  *semaphore.Weighted // the bytes that all links share
}

// Serve relays until ctx ends, then closes the listener and every link.
func Serve(ctx context.Context, listener net.Listener, config Config) error {
	config.HandshakeTimeout = cmp.Or(config.HandshakeTimeout, defaultHandshakeTimeout)
	s := &server{
		Config: config,
		tls: &tls.Config{
			Certificates:           []tls.Certificate{config.Certificate},
			MinVersion:             tls.VersionTLS13,
			SessionTicketsDisabled: true,
		},
		limiter: newLimiter(),
		memory:  semaphore.NewWeighted(sharedBytes),
	}
	var links sync.WaitGroup
	defer links.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		tcp, err := listener.Accept()
		switch {
		case err == nil:
			links.Go(func() { s.serveLink(ctx, tcp) })
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			s.Log.Warn("cannot accept a connection", "error", err)
			time.Sleep(acceptRetryDelay)
		}
	}
}

func (s *server) serveLink(ctx context.Context, tcp net.Conn) {
	defer tcp.Close()
	defer context.AfterFunc(ctx, func() { _ = tcp.Close() })()
	log := s.Log.With("peer", tcp.RemoteAddr().String())

	handshakeCtx, cancel := context.WithTimeout(ctx, s.HandshakeTimeout)
	defer cancel()
	slot, err := s.limiter.acquire(handshakeCtx, tcp.RemoteAddr())
	if err != nil {
		log.Warn("connection refused", "reason", err)
		return
	}
	defer slot.release()

	node := tls.Server(tcp, s.tls)
	gateway, err := s.handshake(handshakeCtx, node, slot.address)
	if rejectsCertificate(err) {
		log.Warn("a node does not trust this relay's certificate", "fix", NewCertificateAdvice)
		return
	}
	if err != nil {
		level := slog.LevelDebug // port scans, and nodes that await approval
		if _, ok := errors.AsType[*refusal](err); ok {
			level = slog.LevelWarn
		}
		log.Log(ctx, level, "connection not passed on", "reason", err)
		return
	}
	defer gateway.Close()
	slot.endHandshake()

	log.Info("node connected", "as", slot.address)
	err = s.forward(ctx, node, gateway)
	log.Info("node disconnected", "reason", err)
}

// rejectsCertificate recognises the TLS alert that a node with another pin sends.
// crypto/tls does not export the type of an alert that it received.
func rejectsCertificate(err error) bool {
	const badCertificate = tls.AlertError(42)
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Err.Error() == badCertificate.Error()
}
