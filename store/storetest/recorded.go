// Package storetest makes Codex homes for tests: copies of recorded ones, and
// synthetic ones of any size.
package storetest

import (
	"os"
	"path/filepath"
	"testing"
)

// Recorded returns a copy of the home in testdata/<name>, such as "v0.177.4".
func Recorded(t testing.TB, name string) string {
	t.Helper()
	return Recording{Name: name, Dir: filepath.Join(testdata(t), name)}.Copy(t)
}

// Recording is a home that real Codex wrote or read, with its answers.
type Recording struct {
	Name string
	// Dir holds the folders home and golden.
	Dir string
}

// Recordings returns those in testdata, and any others in the folder that
// CODEX_NODE_CORPUS names.
func Recordings(t testing.TB) []Recording {
	t.Helper()
	var recordings []Recording
	seen := map[string]bool{}
	for _, root := range []string{testdata(t), os.Getenv("CODEX_NODE_CORPUS")} {
		if root == "" {
			continue
		}
		entries, err := os.ReadDir(root)
		check(t, err)
		for _, entry := range entries {
			r := Recording{Name: entry.Name(), Dir: filepath.Join(root, entry.Name())}
			if _, err := os.Stat(r.Golden("threads.json")); err == nil && !seen[r.Name] {
				recordings, seen[r.Name] = append(recordings, r), true
			}
		}
	}
	return recordings
}

// Copy returns a copy of the home, which the test may open and change.
func (r Recording) Copy(t testing.TB) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "codex")
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join(r.Dir, "home"))))
	return dir
}

// Golden returns the path of one of Codex's answers, such as "turns/<id>.json".
func (r Recording) Golden(name string) string {
	return filepath.Join(r.Dir, "golden", filepath.FromSlash(name))
}

// startDir is noted before any test can change directory.
var startDir, _ = os.Getwd()

func testdata(t testing.TB) string {
	t.Helper()
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "testdata", "probes")); err == nil {
			return filepath.Join(dir, "testdata")
		}
	}
	t.Fatalf("no recorded homes above %q", startDir)
	return ""
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
