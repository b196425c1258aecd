//go:build unix

package daemon

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"codex-node/nodecmd/daemon/daemontest"
)

// addTurn records the start of a turn, a little in the future since a rollout has only milliseconds.
func (d *desk) addTurn(trigger string) {
	file, err := os.OpenFile(d.thread.Path, os.O_APPEND|os.O_WRONLY, 0)
	wantError(d.t, err, nil)
	defer file.Close()
	const format = `{"timestamp":%q,"type":"event_msg","payload":{"type":"task_started","turn_attribution":{"turn_trigger":%q},"turn_id":"t"}}` + "\n"
	_, err = fmt.Fprintf(file, format, time.Now().Add(time.Millisecond).UTC().Format("2006-01-02T15:04:05.000Z"), trigger)
	wantError(d.t, err, nil)
}

func TestNothingElseIsProofOfAnotherClient(t *testing.T) {
	d := newDesk(t)
	d.addTurn("user")
	before := time.Now().Add(time.Millisecond)
	d.startDaemon().Await("the turn is in the past", func() bool { return time.Now().After(before) })
	wantError(t, d.tryConnect(), nil) // the proof for one daemon must not outlast it

	daemon := daemontest.StartUnused(t, d.codex.Dir)
	daemon.Set(d.thread.ID, daemontest.WaitingOnApproval)
	d.addTurn("daemon_recovery")
	d.addTurn("queue")
	d.addTurn("goal")
	pid := os.Getpid()
	daemon.LogRequest("codex-tui", pid, before)
	daemon.LogRequest("codex-tui", pid*10, time.Now())
	daemon.LogRequest("codex_app_server_daemon", pid, time.Now())
	daemon.LogRequest("codex-backend", pid, time.Now())
	daemon.LogRequest("codex-future-part", pid, time.Now())
	daemon.Log(pid, time.Now(), "", `output: app_server.request{a rpc.transport="unix_socket" b app_server.client_name="codex-tui"}`)
	daemon.Log(pid, time.Now(), d.thread.ID, "session_loop: working")

	ctx, id := t.Context(), d.thread.ID
	wantError(t, d.Follow(ctx, nil, nil), ErrFirstClient)
	_, err := d.Pending(ctx, id)
	wantError(t, err, ErrFirstClient)
	if dials := len(daemon.Calls("connect")); dials != 1 {
		t.Errorf("the daemon was dialled %d times, want once", dials)
	}
	_, err = d.Ask(ctx, id, "hello")
	wantError(t, err, ErrFirstClient)
	_, err = d.Send(ctx, id, "hello")
	wantError(t, err, ErrFirstClient)
	_, err = d.Interrupt(ctx, id)
	wantError(t, err, ErrFirstClient)
	if got, err := d.PID(ctx); got != pid {
		t.Errorf("the pid is %d, %v; want %d", got, err, pid)
	}
}

func TestATypedTurnIsProof(t *testing.T) {
	d := newDesk(t)
	daemon := daemontest.StartUnused(t, d.codex.Dir)
	daemon.AllowClients()
	d.addTurn("user")
	if runtime.GOOS == "darwin" {
		wantError(t, d.tryConnect(), ErrFirstClient)
		daemon.Log(os.Getpid(), time.Now().Add(time.Second), d.thread.ID, "session_loop: working")
	}
	wantError(t, d.tryConnect(), nil)
	const want = `{"clientInfo":{"name":"codex-node","version":"1.2.3"},"capabilities":{"optOutNotificationMethods":[`
	if got := daemon.Calls("initialize")[0]; got[:len(want)] != want {
		t.Errorf("initialized with %s", got)
	}
}

func TestATurnInAnotherCodexIsNoProof(t *testing.T) {
	d := newDesk(t)
	d.addTurn("user")
	daemon := daemontest.StartUnused(t, d.codex.Dir)
	other := instance{pid: os.Getpid() + 1, startedAt: time.Now().Add(-time.Hour)}
	if d.hadClient(t.Context(), other) {
		t.Error("a turn in a thread that another process holds was taken for proof")
	}

	// Where the system does not name the holder, the log tells whether the daemon ran the turn.
	typedAt := time.Now()
	daemon.Log(other.pid, typedAt.Add(-time.Minute), d.thread.ID, "unloaded")
	daemon.Log(os.Getpid(), typedAt, d.thread.ID, "working")
	if d.loggedThread(t.Context(), other, d.thread.ID, typedAt) {
		t.Error("another process's log was taken for the daemon's")
	}
	daemon.Log(other.pid, typedAt, d.thread.ID, "working")
	if !d.loggedThread(t.Context(), other, d.thread.ID, typedAt) {
		t.Error("the daemon's log was missed")
	}
}

func TestAnActionWaitsForTheLog(t *testing.T) {
	d := newDesk(t)
	d.proofTimeout = time.Minute
	daemon := daemontest.StartUnused(t, d.codex.Dir)
	daemon.Set(d.thread.ID, daemontest.Idle)
	sent := make(chan error)
	go func() {
		_, err := d.Send(t.Context(), d.thread.ID, "hello")
		sent <- err
	}()
	daemon.AwaitCall("connect")
	daemon.AllowClients()
	daemon.LogRequest("some-editor", os.Getpid(), time.Now())
	wantError(t, <-sent, nil)
}

func TestADaemonThatIsOfNoUse(t *testing.T) {
	d := newDesk(t)
	wantError(t, d.tryConnect(), ErrNotRunning)
	_, err := (*Client)(nil).PID(t.Context())
	wantError(t, err, ErrOff)

	daemon := d.startDaemon()
	d.uid++
	wantError(t, d.tryConnect(), ErrOwner)
	if len(daemon.Calls("connect")) > 0 {
		t.Error("another user's process was spoken to")
	}
	d.uid--

	d.callTimeout = 50 * time.Millisecond
	daemon.Override("initialize", func() string { return "" })
	wantError(t, d.tryConnect(), ErrStalled)

	// A stopped process still accepts connections, and a killed one leaves its socket.
	path, err := filepath.EvalSymlinks(d.home.Path(socketFile))
	wantError(t, err, nil)
	daemon.Stop()
	stopped, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	wantError(t, err, nil)
	_, err = d.PID(t.Context())
	wantError(t, err, ErrStalled)
	stopped.SetUnlinkOnClose(false)
	stopped.Close()
	_, err = d.PID(t.Context())
	wantError(t, err, ErrNotRunning)
}
