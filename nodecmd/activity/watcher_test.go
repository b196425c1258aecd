package activity

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestTheWatcherTellsOfAFileAndOfAFoldersEntries(t *testing.T) {
	folder, file := t.TempDir(), filepath.Join(t.TempDir(), "rollout.jsonl")
	write := func(path string) {
		if err := os.WriteFile(path, []byte("a line\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(file)
	var w watcher
	for watched, written := range map[string]string{file: file, folder: filepath.Join(folder, "id.lock")} {
		changed := newSignal()
		stop := w.watch(watched, changed.raiseFor)
		write(written)
		select {
		case <-changed:
		case <-time.After(time.Minute):
			t.Errorf("no event for %s", written)
		}
		stop()
	}
}
