//go:build e2e

package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"codex-node/e2e/codex"
	"codex-node/e2e/proc"
	"codex-node/store/storetest"
)

// inOwnMounts runs a shell script as the desk's user, where it may mount what it
// likes and nobody else sees it. $CODEX and $NODE are the two programs.
func (d *desk) inOwnMounts(script string) string {
	d.t.Helper()
	cmd := exec.CommandContext(d.ctx, "unshare", "--map-root-user", "--mount", "sh", "-ec", script)
	cmd.Dir = d.home.Project
	cmd.Env = append(d.home.Env(), "CODEX="+d.home.Codex.Binary, "NODE="+string(d.node.Binary))
	return must(proc.Output(cmd))(d.t)
}

// Each step adds a setting that overrides those before it. Codex creates its
// database where it then looks for one, and doctor must name that one.
func TestDatabaseIsWhereCodexPutsIt(t *testing.T) {
	t.Parallel()
	d := newDesk(t, setup{})
	out := d.inOwnMounts(`
		mount -t tmpfs none /etc
		mkdir /etc/codex
		compare() {
			find /etc "$HOME" -name 'state_5.sqlite*' -delete
			"$CODEX" exec --skip-git-repo-check hello </dev/null >/dev/null 2>&1
			find /etc "$HOME" -name state_5.sqlite
			"$NODE" doctor | sed -n 's/^ok *database *\(.*state_5.sqlite\), schema.*/\1/p'
		}
		export CODEX_SQLITE_HOME='~/variable'; compare
		echo 'sqlite_home = "system"' > /etc/codex/config.toml; compare
		sed -i '1i sqlite_home = "user"' "$CODEX_HOME/config.toml"; compare
		echo 'sqlite_home = "~/managed"' > /etc/codex/managed_config.toml; compare
		echo 'sqlite_home = "required"' > /etc/codex/requirements.toml; compare`)
	var want []string
	for _, dir := range []string{d.home.UserDir + "/variable", "/etc/codex/system", d.home.Dir + "/user", d.home.UserDir + "/managed", "/etc/codex/required"} {
		want = append(want, dir+"/state_5.sqlite", dir+"/state_5.sqlite")
	}
	if got := strings.Fields(out); !slices.Equal(got, want) {
		t.Errorf("Codex and doctor, in turn, have\n%s\nwant %q", out, want)
	}
}

func TestListsWhereNothingCanBeWritten(t *testing.T) {
	t.Parallel()
	const (
		fill     = `cat /dev/zero > "$CODEX_HOME/filler" 2>/dev/null || true`
		readOnly = `mount -o remount,ro "$CODEX_HOME"`
		noWAL    = `rm -f state_5.sqlite-wal state_5.sqlite-shm; `
		emptyWAL = noWAL + `touch state_5.sqlite-wal; `
		// SQLite cannot read this one without making a -shm, so the rollout is listed instead.
		fullWAL = noWAL + `head -c 5000 /dev/zero > state_5.sqlite-wal; `
	)
	d := newDesk(t, setup{})
	id := must(d.home.Record(d.ctx, codex.Thread{Name: "Named", Prompts: []string{"hello"}}))(t)[0]
	checkpoint(t, d.home.Dir+"/state_5.sqlite")
	for _, wal := range []string{noWAL, emptyWAL, fullWAL} {
		for _, fault := range []string{fill, readOnly} {
			out := d.inOwnMounts(`
				cd "$CODEX_HOME"
				mount -t tmpfs -o size=16m none "$CODEX_HOME"
				cp -r sessions session_index.jsonl *.sqlite* "$CODEX_HOME"
				cd "$CODEX_HOME"
				` + wal + fault + `
				"$NODE" threads
				"$NODE" threads
				"$NODE" show ` + id)
			if err := inOrder(out, id, "Named", id, "Named", codex.Reply("hello")); err != nil {
				t.Errorf("after %s%s: %v", wal, fault, err)
			}
		}
	}
}

// Codex needs the database to itself for this, and waits only so long.
func TestCodexCanMigrateItsDatabaseJustAfterAList(t *testing.T) {
	t.Parallel()
	d := pairedDesk(t, setup{})
	must(d.home.Record(d.ctx, codex.Thread{Name: "Named", Prompts: []string{"hello"}}))(t)
	d.wantTitles(nil, "Named")
	migrate := d.home.Command(d.ctx, "migrate-nfs-db", "--staging-dir", t.TempDir())
	migrate.Stdin = strings.NewReader("y\n")
	must(proc.Output(migrate))(t)
	d.wantTitles(nil, "Named")
	d.thread("afterwards")
	d.wantTitles(nil, "afterwards", "Named")
}

// checkpoint moves all that is in a database's WAL into its main file.
func checkpoint(t *testing.T, path string) {
	storetest.Exec(t, path, "PRAGMA wal_checkpoint(TRUNCATE)")
}
