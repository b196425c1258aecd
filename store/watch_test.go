package store

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func describeFolders(folders iter.Seq[*Folder]) (lines []string) {
	for folder := range folders {
		lines = append(lines, fmt.Sprint(folder.Name, folder.Rollouts))
	}
	return lines
}

func TestAWatchMissesNoChange(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "home")
	watch := Open(Options{Dir: dir}).WatchSessions()
	defer watch.Close()
	random := rand.New(rand.NewPCG(1, 2))
	month := func() string { return filepath.Join(dir, SessionsDir, "2026", fmt.Sprint(random.IntN(2))) }
	day := func() string { return filepath.Join(month(), fmt.Sprint(random.IntN(3))) }
	file := func() string {
		return filepath.Join(day(), fmt.Sprintf("rollout-2026-01-01T00-00-00-00000000-0000-7000-8000-%012d.jsonl", random.IntN(3)))
	}
	for step := range 600 {
		// A change fails where its file or folder is absent, which is as good as any other step.
		switch kind := random.IntN(20); {
		case kind < 5:
			_ = os.MkdirAll(day(), 0o700)
		case kind < 13:
			_ = os.WriteFile(file(), nil, 0o600)
		case kind < 15:
			_ = os.Rename(file(), file())
		case kind < 17:
			_ = os.Remove(file())
		case kind == 17:
			_ = os.Rename(day(), day())
		case kind == 18:
			_ = os.RemoveAll(month())
		default:
			_ = os.Rename(dir, fmt.Sprint(dir, step))
		}
		want := describeFolders(Open(Options{Dir: dir}).Folders(SessionsDir))
		for range 1 + random.IntN(3) { // a folder is trusted from its second reading on
			if got := describeFolders(watch.Folders()); !slices.Equal(got, want) {
				t.Fatalf("after step %d got %q, want %q", step, got, want)
			}
		}
	}
}
