// Package daemontest stands in for Codex's daemon, on a real socket in a Codex home.
// It fails the test if a client does what would harm the real one's user: coming first,
// answering a request, or loading a thread.
package daemontest

import (
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"codex-node/store/storetest"
)

// Status is a thread's status as the daemon writes it.
type Status string

// The statuses that Codex 0.177 has.
const (
	NotLoaded          Status = `{"type":"notLoaded"}`
	Idle               Status = `{"type":"idle"}`
	Failed             Status = `{"type":"systemError"}`
	Active             Status = `{"type":"active","activeFlags":[]}`
	WaitingOnApproval  Status = `{"type":"active","activeFlags":["waitingOnApproval"]}`
	WaitingOnUserInput Status = `{"type":"active","activeFlags":["waitingOnUserInput"]}`
)

// Daemon runs in the test's process, so it holds the threads that [storetest.Home.Hold] locks.
type Daemon struct {
	t      testing.TB
	home   string
	server *http.Server

	mu        sync.Mutex
	hadClient bool
	threads   map[string]*thread
	clients   map[*client]bool
	calls     []Call
	overrides map[string]func() (answer string)
	turns     int
}

type thread struct {
	status   Status
	parent   string
	turnID   string
	requests []string
}

type client struct {
	ws          *websocket.Conn
	initialized bool
	subscribed  map[string]bool
}

// Start starts a daemon that a window has used already. It is stopped when the test ends.
func Start(t testing.TB, homeDir string) *Daemon {
	t.Helper()
	d := StartUnused(t, homeDir)
	d.AllowClients()
	d.LogRequest("codex-tui", os.Getpid(), time.Now())
	return d
}

// StartUnused starts a daemon that has had no client, as after a restart.
func StartUnused(t testing.TB, homeDir string) *Daemon {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the node does not connect to Codex's daemon on Windows")
	}
	dir, err := os.MkdirTemp("", "daemon") //nolint:usetesting // t.TempDir is too long a path for a socket
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	socket := filepath.Join(dir, "socket")
	listener, err := net.Listen("unix", socket)
	check(t, err)
	// A file's own time is coarse, and tests restart within a millisecond.
	check(t, os.Chtimes(socket, time.Time{}, time.Now()))
	link := filepath.Join(homeDir, "app-server-control", "app-server-control.sock")
	check(t, os.MkdirAll(filepath.Dir(link), 0o700))
	check(t, os.RemoveAll(link))
	check(t, os.Symlink(socket, link))

	d := &Daemon{t: t, home: homeDir, threads: map[string]*thread{}, clients: map[*client]bool{}, overrides: map[string]func() string{}}
	d.server = &http.Server{Handler: http.HandlerFunc(d.serve)}
	go func() { _ = d.server.Serve(listener) }()
	t.Cleanup(d.Stop)
	return d
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Stop ends the daemon as a restart does, with no goodbye to its clients.
func (d *Daemon) Stop() {
	d.server.Close()
	d.Cut()
}

// Cut ends every connection with no goodbye. The daemon goes on taking new ones.
func (d *Daemon) Cut() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for c := range d.clients {
		_ = c.ws.CloseNow()
	}
}

// AllowClients says that another client has come first. It leaves no sign of that.
func (d *Daemon) AllowClients() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hadClient = true
}

// LogRequest adds a client's request to Codex's log, as served by that process at that time.
func (d *Daemon) LogRequest(client string, pid int, at time.Time) {
	d.t.Helper()
	d.Log(pid, at, "", `app_server.request{otel.kind="server" otel.name="config/read" rpc.system="jsonrpc" rpc.method="config/read" `+
		`rpc.transport="unix_socket" rpc.request_id=1 app_server.connection_id=2 app_server.api_version="v2" `+
		`app_server.client_name="`+client+`" app_server.client_version="1"}: read`)
}

// Log adds a row to Codex's log. threadID may be empty.
func (d *Daemon) Log(pid int, at time.Time, threadID, body string) {
	d.t.Helper()
	path := filepath.Join(d.home, "logs_2.sqlite")
	storetest.Exec(d.t, path, `CREATE TABLE IF NOT EXISTS logs (ts INTEGER, ts_nanos INTEGER, feedback_log_body TEXT, thread_id TEXT, process_uuid TEXT)`)
	storetest.Exec(d.t, path, `INSERT INTO logs VALUES (?, ?, ?, nullif(?, ''), ?)`, at.Unix(), at.Nanosecond(), body, threadID, fmt.Sprintf("pid:%d:0a1b", pid))
}

// Set loads a thread or changes its status, and tells every client. Its requests end with its wait.
func (d *Daemon) Set(id string, status Status) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.set(id, status)
}

func (d *Daemon) set(id string, status Status) {
	t := d.thread(id)
	t.status = status
	if status != WaitingOnApproval && status != WaitingOnUserInput {
		t.requests = nil
	}
	d.broadcast(fmt.Sprintf(`{"method":"thread/status/changed","params":{"threadId":%q,"status":%s}}`, id, status))
}

func (d *Daemon) thread(id string) *thread {
	if d.threads[id] == nil {
		d.threads[id] = &thread{status: NotLoaded, turnID: "turn-0"}
	}
	return d.threads[id]
}

// Spawn loads an idle sub-agent, and subscribes every client to it.
func (d *Daemon) Spawn(id, parent string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.thread(id).parent = parent
	for c := range d.clients {
		c.subscribed[id] = c.initialized
	}
	d.set(id, Idle)
}

// Request makes a thread wait on a request. params are its members but for threadId.
func (d *Daemon) Request(id string, status Status, method, params string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.set(id, status)
	t := d.thread(id)
	// These ids are also those of a client's first calls.
	request := fmt.Sprintf(`{"method":%q,"id":%d,"params":{"threadId":%q,%s}}`, method, len(t.requests)+2, id, params)
	t.requests = append(t.requests, request)
	d.publish(id, request)
}

// Say adds a message of the agent's to a thread's turn.
func (d *Daemon) Say(id, text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	const format = `{"method":"item/completed","params":{"threadId":%q,"turnId":%q,"item":{"type":"agentMessage","text":%q}}}`
	d.publish(id, fmt.Sprintf(format, id, d.thread(id).turnID, text))
}

// EndTurn ends a thread's turn as "completed", "interrupted" or "failed", with that error.
func (d *Daemon) EndTurn(id, status, failure string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.endTurn(id, status, failure)
}

func (d *Daemon) endTurn(id, status, failure string) {
	d.set(id, Idle)
	const format = `{"method":"turn/completed","params":{"threadId":%q,"turn":{"id":%q,"status":%q,"error":{"message":%q}}}}`
	d.publish(id, fmt.Sprintf(format, id, d.thread(id).turnID, status, failure))
}

// Broadcast sends any text to every client.
func (d *Daemon) Broadcast(frame string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.broadcast(frame)
}

func (d *Daemon) broadcast(frame string) {
	for c := range d.clients {
		if c.initialized {
			c.send(frame)
		}
	}
}

func (d *Daemon) publish(id, frame string) {
	for c := range d.clients {
		if c.subscribed[id] {
			c.send(frame)
		}
	}
}

// send ignores a client that has left.
func (c *client) send(frame string) {
	_ = c.ws.Write(context.Background(), websocket.MessageText, []byte(frame))
}

// Subscribed returns the threads that some client keeps loaded.
func (d *Daemon) Subscribed() (ids []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for c := range d.clients {
		maps.DeleteFunc(c.subscribed, func(_ string, is bool) bool { return !is })
		ids = slices.AppendSeq(ids, maps.Keys(c.subscribed))
	}
	return ids
}

// Await waits until a condition holds, and ends the test if it never does.
func (d *Daemon) Await(what string, condition func() bool) {
	d.t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			d.t.Fatalf("timed out waiting until %s", what)
		}
	}
}
