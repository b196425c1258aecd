package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/coder/websocket"

	"codex-node/store"
)

const (
	// socketFile is the daemon's socket, or a link to it.
	socketFile = "app-server-control/app-server-control.sock"
	// maxMessageBytes leaves room for an item that holds an image. A longer message
	// ends the connection.
	maxMessageBytes = 32 << 20
)

// findSocket resolves the link, whose own path may be too long for a socket's address.
func (c *Client) findSocket() (path string, madeAt time.Time, err error) {
	if !supported {
		return "", time.Time{}, ErrUnsupported
	}
	path, err = filepath.EvalSymlinks(c.home.Path(socketFile))
	if err != nil {
		return "", time.Time{}, explainDial(err)
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", time.Time{}, explainDial(err)
	}
	return path, info.ModTime(), nil
}

// dial opens a connection on which nothing has been said yet.
func (c *Client) dial(ctx context.Context) (*conn, error) {
	path, madeAt, err := c.findSocket()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.callTimeout, ErrStalled)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, explainDial(err)
	}
	conn, err := c.upgrade(ctx, socket.(*net.UnixConn), madeAt)
	if err != nil {
		socket.Close()
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen = conn.daemon
	return conn, nil
}

// upgrade finds out who is at the other end of a socket, and starts a WebSocket on it.
func (c *Client) upgrade(ctx context.Context, socket *net.UnixConn, madeAt time.Time) (*conn, error) {
	pid, err := c.checkPeer(socket)
	if err != nil {
		return nil, err
	}
	// If a new daemon has just replaced the socket, madeAt is not when this one started.
	if _, now, err := c.findSocket(); err != nil || !now.Equal(madeAt) {
		return nil, ErrNotRunning
	}
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return socket, nil }}
	options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: transport}}
	ws, _, err := websocket.Dial(ctx, "ws://localhost/", options) //nolint:bodyclose // the WebSocket owns the body
	if err != nil {
		return nil, connectionError(ctx, err)
	}
	ws.SetReadLimit(maxMessageBytes)
	return &conn{socket: socket, ws: ws, daemon: instance{pid, madeAt}, timeout: c.callTimeout}, nil
}

// checkPeer refuses another user's process, which could have taken the place of a
// socket in the shared temporary folder.
func (c *Client) checkPeer(socket *net.UnixConn) (pid int, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	var uid int
	var peerErr error
	err = raw.Control(func(fd uintptr) { pid, uid, peerErr = peerOf(int(fd)) })
	if err := errors.Join(err, peerErr); err != nil {
		return 0, fmt.Errorf("asking who serves the socket of Codex's daemon: %w", err)
	}
	if uid != c.uid {
		return 0, ErrOwner
	}
	return pid, nil
}

// explainDial takes a socket that is missing, or that a crash left, for no daemon.
func explainDial(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return ErrNotRunning
	}
	return fmt.Errorf("reaching Codex's daemon: %w", err)
}

// HasSocket guesses, without connecting, whether a daemon runs. One that was killed
// leaves its socket behind.
func HasSocket(home *store.Home) bool {
	_, err := os.Stat(home.Path(socketFile))
	return err == nil
}
