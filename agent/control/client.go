package control

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/hashicorp/yamux"

	"codex-node/agent"
	"codex-node/pty"
)

// statusTimeout is long enough for a slow node, so one that takes longer is stuck or suspended.
const statusTimeout = 10 * time.Second

// ErrNodeGone means that the node stopped in the middle of a request.
var ErrNodeGone = errors.New("the node stopped")

// call is one request on a connection of its own.
type call struct {
	session *yamux.Session
	stream  net.Conn
}

func dial(ctx context.Context, stateDir string) (*call, error) {
	// Windows has no telling error for a dial to a path that does not exist.
	if _, err := os.Stat(filepath.Join(stateDir, socketDir)); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotRunning
	}
	var conn net.Conn
	err := atSocket(stateDir, func(address string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", address)
		return err
	})
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("the node belongs to another user: %w", err)
	case nobodyListens(err) || errors.Is(err, fs.ErrNotExist):
		return nil, ErrNotRunning
	case err != nil:
		return nil, fmt.Errorf("cannot tell whether codex-node is running: %w", err)
	}
	session, err := yamux.Client(conn, sessionConfig())
	if err != nil {
		conn.Close()
		return nil, err
	}
	stream, err := session.Open()
	if err != nil {
		session.Close()
		return nil, ErrNodeGone
	}
	return &call{session, stream}, nil
}

// await copies data frames to output until the reply comes, and decodes that.
func (c *call) await(ctx context.Context, output io.Writer, answer any) error {
	defer context.AfterFunc(ctx, func() { c.session.Close() })()
	for {
		k, body, err := readFrame(c.stream)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return ErrNodeGone
		case k == failure:
			return errors.New(string(body))
		case k == reply:
			return json.Unmarshal(body, answer)
		case k == data:
			if _, err := output.Write(body); err != nil {
				return err
			}
		}
	}
}

// Status asks the node that runs on a state folder. It may fail with ErrNotRunning.
func Status(ctx context.Context, stateDir string) (status agent.Status, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, statusTimeout, errors.New("the node is running but does not answer"))
	defer cancel()
	c, err := dial(ctx, stateDir)
	if err != nil {
		return status, err
	}
	defer c.session.Close()
	if writeFrame(c.stream, askStatus, nil) != nil {
		return status, ErrNodeGone
	}
	err = c.await(ctx, io.Discard, &status)
	return status, err
}

// Terminal is a view of one of the node's terminals.
type Terminal struct {
	call    *call
	writing sync.Mutex
}

// Attach asks for a thread's terminal. A refusal comes from Show.
func Attach(ctx context.Context, stateDir, thread string, size pty.Size) (*Terminal, error) {
	c, err := dial(ctx, stateDir)
	if err != nil {
		return nil, err
	}
	if writeJSON(c.stream, askAttach, attachRequest{thread, size}) != nil {
		c.session.Close()
		return nil, ErrNodeGone
	}
	return &Terminal{call: c}, nil
}

// Show copies the terminal's output until Codex ends, another viewer takes over or ctx ends.
func (t *Terminal) Show(ctx context.Context, output io.Writer) (exit pty.Exit, err error) {
	err = t.call.await(ctx, output, &exit)
	return exit, err
}

// Input sends keys. A failure is reported by Show.
func (t *Terminal) Input(keys []byte) {
	t.writing.Lock()
	defer t.writing.Unlock()
	_ = writeFrame(t.call.stream, data, keys)
}

// Resize sets the terminal's size. A failure is reported by Show.
func (t *Terminal) Resize(size pty.Size) {
	t.writing.Lock()
	defer t.writing.Unlock()
	_ = writeJSON(t.call.stream, resize, size)
}

// Close detaches, leaving Codex running.
func (t *Terminal) Close() error { return t.call.session.Close() }
