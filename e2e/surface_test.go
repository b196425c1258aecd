//go:build e2e

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"codex-node/e2e/codex"
	"codex-node/e2e/openclaw"
)

var everything = setup{flags: []string{"--all-commands"}}

func TestStartedTerminalIsRejoinedThroughItsThread(t *testing.T) {
	withAndWithoutDaemon(t, func(t *testing.T, s setup) {
		const prompt = "--help is only text [hold]"
		s.flags = everything.flags
		d := pairedDesk(t, s)
		if !must(d.host.List(d.ctx, nil))(t).CanStartTerminal {
			t.Error(`the sidebar offers no "+"`)
		}
		d.startDaemon()
		started := d.show(must(d.host.StartTerminal(d.ctx, d.home.Project, prompt))(t), openclaw.StartCols, openclaw.StartRows)
		d.see(started, prompt, codex.Working)
		pid := d.terminalPid()
		d.cutLink(started)

		var thread string
		eventually(t, func() error {
			rows := must(d.host.List(d.ctx, nil))(t).Rows
			if len(rows) != 1 {
				return fmt.Errorf("want the new thread alone, have %+v", rows)
			}
			thread = rows[0].ThreadID
			return nil
		})
		rejoined := d.open(thread, 100, 30)
		d.wantSameCodex(pid)
		check(t, d.home.Model.Release(d.ctx))
		d.wantWholeScreen(rejoined, 30, "› "+prompt, codex.Reply(prompt))
		d.waitReply(thread, prompt)
	})
}

func TestStartRefusesAMissingFolder(t *testing.T) {
	t.Parallel()
	d := pairedDesk(t, everything)
	terminal := must(d.host.StartTerminal(d.ctx, filepath.Join(d.home.UserDir, "missing"), "hello"))(t)
	exit := must(terminal.Wait(d.ctx))(t)
	check(t, inOrder(exit.Error, "INVALID_REQUEST", "cwd"))
}

func TestUpload(t *testing.T) {
	overBothLinks(t, everything, func(t *testing.T, s setup) {
		d := pairedDesk(t, s)
		v := d.open(d.thread("first"), 100, 30)
		largest := make([]byte, 16<<20)
		must(rand.NewChaCha8([32]byte{}).Read(largest))(t)
		for _, file := range []struct {
			name, savedAs string
			content       []byte
		}{
			{"../a b.txt", "a b.txt", []byte("hello")},
			{"largest.bin", "largest.bin", largest},
		} {
			path := must(v.Upload(d.ctx, file.name, file.content))(t)
			if filepath.Base(path) != file.savedAs || !bytes.Equal(must(os.ReadFile(path))(t), file.content) {
				t.Errorf("%s was saved as %s, want %s with the same bytes", file.name, path, file.savedAs)
			}
			if mode := must(os.Stat(path))(t).Mode(); mode != 0o600 {
				t.Errorf("%s has mode %v, want it for its owner alone", path, mode)
			}
		}
		check(t, v.Type("still here"))
		d.see(v, "still here")
	})
}

func TestContinueInChat(t *testing.T) {
	overBothLinks(t, everything, func(t *testing.T, s setup) {
		const prompt = "--version is only text"
		d := pairedDesk(t, s)
		thread := d.thread("first")
		if !must(d.host.Row(d.ctx, thread))(t).CanContinue {
			t.Error("the row does not offer Continue")
		}
		listed := string(must(d.host.Invoke(d.ctx, "codex.cli.sessions.list", openclaw.Params{}))(t))
		if !strings.Contains(listed, thread) || strings.Contains(listed, d.home.Dir) {
			t.Errorf("the sessions are %s, want the thread and no path into the Codex home", listed)
		}

		session := must(d.host.Continue(d.ctx, thread))(t)
		check(t, inOrder(must(d.operator.Chat(d.ctx, session, prompt))(t), codex.Reply(prompt)))
		d.waitReply(thread, prompt)
		d.waitStatus(thread, "notLoaded")

		// The Gateway takes off one pair of straight quotes, as a shell does.
		sessions := "/codex sessions --host " + d.host.ID
		d.chatSays(session, sessions+` "ONLY version"`, thread+" - "+prompt)
		d.chatSays(session, sessions+` '"only version"'`, "No Codex CLI sessions")
	})
}

func TestOptionalCommandsAreOffByDefault(t *testing.T) {
	overBothLinks(t, setup{}, func(t *testing.T, s setup) {
		d := pairedDesk(t, s)
		thread := d.thread("first")
		d.wantNoStartOrChat(thread)
		_, err := d.open(thread, 100, 30).Upload(d.ctx, "note.txt", []byte("hello"))
		d.wantRefusal("upload", err)
	})
}

func TestReadOnlyOverridesAllCommands(t *testing.T) {
	t.Parallel()
	d := pairedDesk(t, setup{flags: []string{"--all-commands", "--read-only"}})
	thread := d.thread("first")
	d.waitReply(thread, "first")
	d.wantNoStartOrChat(thread)
	_, err := d.host.OpenTerminal(d.ctx, thread, 100, 30)
	d.wantRefusal("a terminal", err)

	d.restartBare() // the choice is saved
	if i := slices.IndexFunc(d.host.Commands, func(c string) bool { return strings.Contains(c, "terminal") || strings.Contains(c, "resume") }); i >= 0 {
		t.Errorf("the node declares %s", d.host.Commands[i])
	}
}

func (d *desk) wantNoStartOrChat(thread string) {
	d.t.Helper()
	_, err := d.host.StartTerminal(d.ctx, d.home.Project, "hello")
	d.wantRefusal("a new thread", err)
	_, err = d.host.Continue(d.ctx, thread)
	d.wantRefusal("Chat", err)
	if running := d.home.Processes(); len(running) > 0 {
		d.t.Errorf("Codex was started: %q", running[0].Args)
	}
}

func (d *desk) wantRefusal(what string, err error) {
	d.t.Helper()
	if _, refused := errors.AsType[*openclaw.Error](err); !refused {
		d.t.Errorf("asking for %s gave %v, want the Gateway's refusal", what, err)
	}
}
