package activity

import (
	"testing"
	"time"

	"codex-node/store/storetest"
)

func TestLaterPagesReuseARecentSearchOfProcesses(t *testing.T) {
	home := storetest.NewVersion(t, "0.143.0")
	made := home.Add(storetest.Thread{})
	startAs(t, "codex", openToAppend(t, made.Path))
	f := newFixture(t, home.Dir)
	thread, err := f.list.Thread(t.Context(), made.ID)
	check(t, err)
	f.want(made.ID, Idle)

	// A search from the future stays recent however slowly the test runs.
	for age, wantSearch := range map[time.Duration]bool{-time.Hour: false, time.Second: true} {
		f.lastScan.at = time.Now().Add(-age)
		before := len(f.recorded.read())
		later := f.Snapshot()
		later.ReuseProcessScan()
		status := later.Status(t.Context(), thread)
		if searched := len(f.recorded.read()) > before; status != Idle || searched != wantSearch {
			t.Errorf("%v after a search, the thread is %s, and searching again is %v", age, status, searched)
		}
	}
}
