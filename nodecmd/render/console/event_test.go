package console

import (
	"strings"
	"testing"
	"time"

	"codex-node/nodecmd/activity"
)

func TestAnEventIsOneLine(t *testing.T) {
	var printed strings.Builder
	out := New(&printed)
	out.PrintEvent(activity.Event{
		Kind: activity.Waiting, WaitingOn: activity.Approval, ThreadID: "01a2e241-fff2-7b43-b415-320a2057f2c7",
		Title: "Run the\x1b[2J\nmigration", At: time.Date(2027, 1, 4, 18, 20, 7, 0, time.Local), Text: "./migrate.sh",
	})
	want := "18:20:07  waiting      01a2e241-fff2-7b43  Run the migration  approval:  ./migrate.sh\n"
	if err := out.Flush(); err != nil || printed.String() != want {
		t.Errorf("got %q, %v", printed.String(), err)
	}
}
