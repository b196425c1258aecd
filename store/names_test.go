package store

import (
	"slices"
	"strings"
	"testing"
)

func FuzzRebase(f *testing.F) {
	for _, seed := range []string{
		"/h/sessions/2025/01/02/r.jsonl.zst", `\\?\C:\h\archived_sessions\r.jsonl`, "/sessions/../x", "sessions/a/../../x",
		"/sessions/a/archived_sessions/../../x", "/h/sessions/", "/h/sessions/...zst", "",
		"rollout-2025-01-02T03-04-05-00000000-0000-7000-8000-000000000000_x.jsonl",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stored string) {
		file := Rebase(stored)
		top, _, _ := strings.Cut(file, "/")
		if file != "" && (top != SessionsDir && top != ArchiveDir || slices.Contains(strings.Split(file, "/"), "..")) {
			t.Errorf("%q leads to %q", stored, file)
		}
		if thread, rollout, ok := ParseRolloutName(stored); ok && (len(thread) != uuidLength || len(rollout) != uuidLength) {
			t.Errorf("%q names %q and %q", stored, thread, rollout)
		}
	})
}
