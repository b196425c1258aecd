package doctor

import (
	"os"
	"slices"
	"strings"
	"testing"

	"codex-node/store/storetest"
)

func TestANewerSchemaIsOursToMend(t *testing.T) {
	for _, column := range []string{"rollout_path", "git_branch"} {
		t.Run(column, func(t *testing.T) {
			home := storetest.New(t)
			home.AddMany(3, nil)
			home.Exec("ALTER TABLE threads RENAME COLUMN " + column + " TO renamed")

			d := &Doctor{}
			d.checkHome(t.Context(), home.Dir, "")
			listsAll := func(f Finding) bool { return f.Check == "threads" && strings.HasPrefix(f.Detail, "3 listed") }
			if !slices.ContainsFunc(d.findings, listsAll) {
				t.Errorf("the threads are not counted: %+v", d.findings)
			}
			var fixes []string
			for _, f := range d.findings {
				if f.Fix != "" {
					fixes = append(fixes, f.Fix)
				}
			}
			if len(fixes) != 1 || !strings.HasPrefix(fixes[0], "upgrade codex-node") {
				t.Errorf("the only fix must be to upgrade, but got %q", fixes)
			}
		})
	}
}

func TestARolloutThatCannotBeReadIsNamed(t *testing.T) {
	home := storetest.New(t)
	path := home.Add(storetest.Thread{NoRow: true}).Path
	if err := os.WriteFile(path, []byte("junk\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	d := &Doctor{}
	d.checkHome(t.Context(), home.Dir, "")
	namesIt := func(f Finding) bool { return strings.HasPrefix(f.Detail, "1 of") && strings.HasSuffix(f.Detail, path) }
	if !slices.ContainsFunc(d.findings, namesIt) {
		t.Errorf("got %+v", d.findings)
	}
}
