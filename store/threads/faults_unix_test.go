//go:build unix

package threads

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"

	"codex-node/store/storetest"
)

// withoutDescriptors calls do while no file or folder can be opened. Unlike a
// change of mode, that stops root too, and leaves every stamp as it was.
func withoutDescriptors(t *testing.T, do func()) {
	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 0, Max: limit.Max}))
	defer func() { check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()
	do()
}

// In the bubble every stamp counts as settled, so whatever can be cached is.
func TestFailedLookIsNotRememberedAsAbsence(t *testing.T) {
	made := storetest.New(t)
	named := made.Add(storetest.Thread{Legacy: true})
	ours := made.Add(storetest.Thread{Originator: "openclaw"})
	made.Exec("UPDATE threads SET originator = NULL WHERE id = ?", ours.ID)
	rowless := made.Add(storetest.Thread{NoRow: true})
	rename := `{"id":"` + named.ID + `","thread_name":"From the log"}`
	check(t, os.WriteFile(filepath.Join(made.Dir, "session_index.jsonl"), []byte(rename), 0o600))

	synctest.Test(t, func(t *testing.T) {
		list := open(t, made.Dir)
		_, err := list.newView(t.Context()) // opens the database, and nothing else
		check(t, err)
		withoutDescriptors(t, func() { wantListed(t, list, named.ID) })

		wantListed(t, list, rowless.ID, named.ID)
		if title := all(t, list, Query{})[1].Title; title != "From the log" {
			t.Errorf("the title is %q", title)
		}
	})
}

func TestRolloutThatCouldNotBeOpenedIsTriedAgain(t *testing.T) {
	made := storetest.New(t)
	rowless := made.Add(storetest.Thread{NoRow: true})
	synctest.Test(t, func(t *testing.T) {
		list := open(t, made.Dir)
		_, err := list.newView(t.Context())
		check(t, err)
		for range list.home.Folders("sessions") { // so that only the file is left to open
		}
		withoutDescriptors(t, func() { wantListed(t, list) })
		wantListed(t, list, rowless.ID)
	})
}

func TestAWatchedFolderThatCouldNotBeReadIsTriedAgain(t *testing.T) {
	made := storetest.New(t)
	first := made.Add(storetest.Thread{NoRow: true})
	synctest.Test(t, func(t *testing.T) {
		list := open(t, made.Dir)
		watch := list.home.WatchSessions()
		defer watch.Close()
		list.rowless.setWatch(watch)
		for range 3 { // from the third list on, only the events are looked at
			wantListed(t, list, first.ID)
		}
		copied := made.Add(storetest.Thread{NoRow: true})
		withoutDescriptors(t, func() { all(t, list, Query{}) })
		wantListed(t, list, copied.ID, first.ID)
	})
}
