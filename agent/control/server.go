package control

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/yamux"

	"codex-node/agent"
	"codex-node/nodecmd"
	"codex-node/pty"
)

const (
	outputBytes = 32 << 10
	// acceptRetry is the pause after a failure such as running out of descriptors.
	acceptRetry = time.Second
)

type attachRequest struct {
	Thread string
	Size   pty.Size
}

// Server answers on the socket.
type Server struct {
	Status func() agent.Status
	Node   *nodecmd.Node
}

// Serve answers until ctx ends, and closes the listener.
func (s Server) Serve(ctx context.Context, listener net.Listener) {
	var work sync.WaitGroup
	defer work.Wait()
	work.Go(func() {
		<-ctx.Done()
		listener.Close()
	})
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptRetry)
			continue
		}
		work.Go(func() { s.serveSession(ctx, conn) })
	}
}

func (s Server) serveSession(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	session, err := yamux.Server(conn, sessionConfig())
	if err != nil {
		return
	}
	var streams sync.WaitGroup
	defer streams.Wait()
	defer session.Close()
	for {
		stream, err := session.Accept()
		if err != nil {
			return
		}
		streams.Go(func() {
			defer stream.Close()
			if err := s.serveStream(ctx, stream, &streams); err != nil {
				_ = writeFrame(stream, failure, []byte(err.Error())) // the client may be what failed
			}
		})
	}
}

func (s Server) serveStream(ctx context.Context, stream io.ReadWriter, streams *sync.WaitGroup) error {
	k, body, err := readFrame(stream)
	var wanted attachRequest
	switch {
	case err != nil:
		return err
	case k == askStatus:
		return writeJSON(stream, reply, s.Status())
	case k == askWaits:
		return s.serveWaits(ctx, stream, streams)
	case k == askAttach && json.Unmarshal(body, &wanted) == nil:
		return s.serveAttach(ctx, wanted, stream, streams)
	default:
		return errors.New("the running node does not know that request; restart it with `codex-node restart`")
	}
}

// serveAttach connects the stream to a thread's terminal, until either ends.
func (s Server) serveAttach(ctx context.Context, wanted attachRequest, stream io.ReadWriter, streams *sync.WaitGroup) error {
	viewer := pty.NewViewer("attach")
	if err := s.Node.Attach(ctx, wanted.Thread, wanted.Size, viewer); err != nil {
		return err
	}
	defer viewer.Leave(pty.Detached)
	streams.Go(func() {
		forwardInput(stream, viewer)
		viewer.Leave(pty.Detached)
	})
	output := make([]byte, outputBytes)
	for {
		n, err := viewer.Read(ctx, output, time.Hour)
		if errors.Is(err, io.EOF) {
			return writeJSON(stream, reply, viewer.Exit())
		}
		if err != nil {
			return nil // the node is stopping, which the client reads from the closed socket
		}
		if err := writeFrame(stream, data, output[:n]); err != nil {
			return err
		}
	}
}

func forwardInput(stream io.Reader, viewer *pty.Viewer) {
	for {
		k, body, err := readFrame(stream)
		var size pty.Size
		switch {
		case err != nil:
			return
		case k == data:
			viewer.Input(body)
		case k == resize && json.Unmarshal(body, &size) == nil && nodecmd.ValidSize(size):
			viewer.Resize(size)
		}
	}
}
