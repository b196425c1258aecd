//go:build unix

package daemon

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"codex-node/nodecmd/daemon/daemontest"
)

func want[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func TestFollowListensUntilTheDaemonEnds(t *testing.T) {
	d := newDesk(t)
	id := d.thread.ID
	daemon := d.startDaemon()
	daemon.Set(id, daemontest.WaitingOnApproval)
	listed, changes, ended := d.follow()
	want(t, listed, []Thread{{ID: id, Status: Active, WaitingOnApproval: true}})

	for status, thread := range map[daemontest.Status]Thread{
		daemontest.Active:             {ID: id, Status: Active},
		daemontest.WaitingOnUserInput: {ID: id, Status: Active, WaitingOnUserInput: true},
		daemontest.Failed:             {ID: id, Status: Failed},
		daemontest.Idle:               {ID: id, Status: Idle},
	} {
		daemon.Set(id, status)
		want(t, <-changes, thread)
	}
	daemon.Set(id, daemontest.NotLoaded)
	want(t, <-changes, Thread{ID: id, Status: NotLoaded})
	want(t, len(daemon.Calls("thread/read")), 1)
	want(t, len(daemon.Calls("thread/resume")), 0)

	daemon.Stop()
	if err := <-ended; err == nil {
		t.Error("Follow gave no reason for ending")
	}
}

func TestAChangeDuringTheListingWins(t *testing.T) {
	d := newDesk(t)
	daemon := d.startDaemon()
	daemon.Override("thread/read", func() string {
		daemon.Set(d.thread.ID, daemontest.Active)
		return `"result":{"thread":{"status":` + string(daemontest.WaitingOnApproval) + `}}`
	})
	listed, _, _ := d.follow()
	want(t, listed, []Thread{{ID: d.thread.ID, Status: Active}})
}

func TestFollowLeavesASubAgentAndItsRequests(t *testing.T) {
	d := newDesk(t)
	daemon := d.startDaemon()
	_, changes, _ := d.follow()
	daemon.Spawn("child", d.thread.ID)
	want(t, <-changes, Thread{ID: "child", Status: Idle})
	awaitNoSubscription(daemon)

	// The daemon may subscribe us only after we have left.
	daemon.Spawn("child", d.thread.ID)
	<-changes
	daemon.Request("child", daemontest.WaitingOnApproval, "item/commandExecution/requestApproval", `"command":"ls"`)
	want(t, <-changes, Thread{ID: "child", Status: Active, WaitingOnApproval: true})
	awaitNoSubscription(daemon)
}

func TestFollowIgnoresWhatANewerDaemonSays(t *testing.T) {
	d := newDesk(t)
	id := d.thread.ID
	daemon := d.startDaemon()
	_, changes, _ := d.follow()
	for _, frame := range []string{
		``, `not JSON`, `[1]`, `null`, `{"method":7}`, `{"id":99,"result":{}}`, `{"method":"thread/status/changed"}`,
		`{"method":"thread/hibernated","params":{"threadId":"x"}}`, `{"method":"account/prove","id":"a","params":null}`,
		`{"method":"thread/status/changed","params":{"threadId":["x"],"status":"idle"}}`,
	} {
		daemon.Broadcast(frame)
	}
	daemon.Set(id, `{"type":"dreaming"}`)
	daemon.Set(id, `{ "type": "active", "since": 1, "activeFlags": [{"on":"quota"}, "waitingOnQuota", "waitingOnApproval"] }`)
	want(t, <-changes, Thread{ID: id, Status: Active, WaitingOnApproval: true})

	daemon.Override("thread/read", func() string { return `"error":{"code":-32600,"message":"unknown variant"}` })
	daemon.Set("new", daemontest.Active)
	want(t, <-changes, Thread{ID: "new", Status: Active})
}
