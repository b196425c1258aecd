package privacy

import (
	"io/fs"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
)

func TestAnswersFollowTheUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var prompts atomic.Int32
		answered := make(chan struct{})
		checker := New("home", true)
		checker.read = func(folder string) error {
			switch filepath.Base(folder) {
			case "Documents":
				prompts.Add(1)
				<-answered
				return nil
			case "Desktop":
				return &fs.PathError{Op: "open", Path: folder, Err: syscall.EPERM}
			}
			return fs.ErrNotExist
		}
		want := []Permission{{LocalNetwork, Unreachable}, {"Documents", Asking}, {"Desktop", Denied}}
		for range 3 {
			if diff := cmp.Diff(want, checker.Check("dial tcp: connect: "+syscall.EHOSTUNREACH.Error())); diff != "" {
				t.Fatal(diff)
			}
		}
		if prompts.Load() != 1 {
			t.Errorf("%d reads wait for one prompt", prompts.Load())
		}
		close(answered)
		want = []Permission{{"Documents", Allowed}, {"Desktop", Denied}}
		if diff := cmp.Diff(want, checker.Check("dial tcp: connect: connection refused")); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAServiceThatStartsNoCodexAsksForNoFolder(t *testing.T) {
	checker := New("home", false)
	checker.read = func(string) error { return nil }
	if got := checker.Check(""); got != nil {
		t.Errorf("got %v", got)
	}
}
