package threads

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"codex-node/store"
	"codex-node/store/sqlite"
	"codex-node/store/storetest"
)

func TestDiagnose(t *testing.T) {
	dir := storetest.Recorded(t, "v0.177.4")
	in := func(name string) string { return filepath.Join(dir, name) }
	for _, name := range []string{"state_4.sqlite", "state_6.sqlite", "logs_9.sqlite"} {
		check(t, os.WriteFile(in(name), nil, 0o600))
	}
	got := open(t, dir).Diagnose(t.Context())
	want := store.Diagnosis{
		Dir:     dir,
		State:   store.Database{Path: in("state_5.sqlite"), Exists: true, Schema: store.NewestKnownSchema},
		Ignored: []string{in("state_4.sqlite")}, Newer: []string{in("state_6.sqlite")},
		Listed: 58, RowsWithoutFiles: 2,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestDiagnoseFaults(t *testing.T) {
	for name, want := range map[string]error{"state_5.sqlite": sqlite.ErrDamaged, "config.toml": store.ErrConfig} {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.Repeat("sqlite_home ", 100)), 0o600))
		if faults := open(t, dir).Diagnose(t.Context()).Faults; len(faults) != 1 || !errors.Is(faults[0], want) {
			t.Errorf("junk in %s gave %v", name, faults)
		}
	}
	if faults := open(t, filepath.Join(t.TempDir(), "none")).Diagnose(t.Context()).Faults; !errors.Is(errors.Join(faults...), fs.ErrNotExist) {
		t.Errorf("a missing home gave %v", faults)
	}
}
