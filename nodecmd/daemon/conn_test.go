//go:build unix

package daemon

import (
	"testing"

	"codex-node/nodecmd/daemon/daemontest"
)

// FuzzMessage checks that no message ends the connection, or hides the change that follows it.
// The stand-in fails the test if a message makes the client answer, or load a thread.
func FuzzMessage(f *testing.F) {
	for _, seed := range []string{
		``, `{"id":2,"result":{}}`, `{"id":4,"error":{"message":"no"}}`, `{"method":"turn/started","params":{"threadId":"a"}}`,
		`{"method":"item/commandExecution/requestApproval","id":3,"params":{"threadId":"a","command":"ls"}}`,
		`{"method":"thread/status/changed","params":{"threadId":"\ud800","status":{"type":"active","activeFlags":["waitingOnApproval"]}}}`,
	} {
		f.Add(seed)
	}
	d := newDesk(f)
	daemon := d.startDaemon()
	f.Fuzz(func(t *testing.T, frame string) {
		d.t = t
		daemon.Set(d.thread.ID, daemontest.Idle)
		_, changes, ended := d.follow()
		daemon.Broadcast(frame)
		daemon.Set(d.thread.ID, daemontest.WaitingOnUserInput)
		for {
			select {
			case err := <-ended:
				t.Fatal(err)
			case changed := <-changes:
				if changed == (Thread{ID: d.thread.ID, Status: Active, WaitingOnUserInput: true}) {
					return
				}
			}
		}
	})
}
