package storetest

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

// strictProbes lists the lines of synthetic rollouts that Codex skips only because
// its decoder is strict, and that we read on purpose. The keys are the ends of the
// threads' ids, and lines count from 1.
var strictProbes = map[string][]int{
	"013": {8, 10},    // turn_aborted with an unknown reason, and with none
	"019": {49, 52},   // an error code of another type
	"024": {10, 14},   // an unknown phase, and an unknown delivery
	"026": {14, 15},   // null in place of a list
	"028": {8, 9, 10}, // a patch without status or stdout, and an unknown form of change
	"031": {11, 12},   // an MCP call with another form of duration, and without content
	"032": {5},        // an integer of 65 bits
	"034": {11, 12},   // a web search without an action
	"035": {9},        // a relative saved_path
	"036": {8, 9},     // an agent's id that is no UUID, and its path outside /root
	"044": {6, 11},    // a compaction without a message, and with an odd history
	"055": {3, 7},     // half of a surrogate pair
}

// CopyAsCodexRead is like Copy, but blanks the lines of the probes that only test
// the strictness of Codex's decoder. Our answers for the copy must equal Codex's.
func (r Recording) CopyAsCodexRead(t testing.TB) string {
	t.Helper()
	dir := r.Copy(t)
	if r.Name != "probes" {
		return dir
	}
	for id, numbers := range strictProbes {
		paths, err := filepath.Glob(filepath.Join(dir, "sessions", "*", "*", "*", "*-000000000"+id+".jsonl"))
		if err != nil || len(paths) != 1 {
			t.Fatalf("probe %s: found %v, %v", id, paths, err)
		}
		text, err := os.ReadFile(paths[0])
		check(t, err)
		lines := bytes.Split(text, []byte("\n"))
		for _, number := range numbers {
			lines[number-1] = nil
		}
		check(t, os.WriteFile(paths[0], bytes.Join(lines, []byte("\n")), 0o600))
	}
	return dir
}
