package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"codex-node/e2e/bench/large"
	"codex-node/e2e/codex"
	"codex-node/e2e/proc"
	"codex-node/store/sqlite"
)

const (
	runningTurns = 10
	// Each running turn says one thing in every remarkGap, for longer than any run takes.
	remarkGap   = time.Second
	turnRemarks = 7200
	turnPrompt  = "Keep the nightly build green"
	turnRemark  = "One more package builds; going on to the next."

	// patches is how many files the edited thread has changed, one at a time.
	patches = 40

	otherProcesses   = 300
	otherDescriptors = 60
)

// A machine is a computer on which Codex is at work. The real Codex streams turns into a
// copy of the home, beside many processes that have nothing to do with it. A nil machine
// is one at rest.
type machine struct {
	home    *large.Home
	user    *codex.Home
	state   *sql.DB
	running []string // the threads of the turns
	// waiting is a thread that has asked its user a question, and edited one that has changed files.
	waiting, edited string

	cancel  context.CancelFunc // ends every process
	stopped sync.WaitGroup
}

func (b *bench) startMachine(ctx context.Context, original *large.Home) (*machine, error) {
	userDir := filepath.Join(b.dir, "machine")
	if err := os.Mkdir(userDir, 0o700); err != nil {
		return nil, err
	}
	// Without the sync, the system would write the copy out in the middle of the measuring.
	const script = `cp -a --reflink=auto "$1" "$2" && sync -f "$2"`
	if _, err := proc.Output(exec.CommandContext(ctx, "sh", "-c", script, "sh", original.Dir, userDir)); err != nil {
		return nil, err
	}
	user, err := codex.NewHome(b.codex, userDir, codex.Options{Asks: true})
	if err != nil {
		return nil, err
	}
	home := *original
	home.Dir, home.Listed = user.Dir, slices.Clone(original.Listed)
	m := &machine{home: &home, user: user}
	ctx, m.cancel = context.WithCancel(ctx)
	m.state, err = sql.Open("sqlite", sqlite.URI(filepath.Join(home.Dir, "state_5.sqlite"), "_pragma=busy_timeout(10000)&_pragma=synchronous(NORMAL)"))
	if err != nil {
		user.Close()
		return nil, err
	}
	_, err = m.state.ExecContext(ctx, "UPDATE threads SET rollout_path = replace(rollout_path, ?, ?)", original.Dir, home.Dir)
	if err == nil {
		err = errors.Join(m.startTurns(ctx), m.startOthers(ctx))
	}
	if err != nil {
		return nil, errors.Join(err, m.stop())
	}
	return m, nil
}

func (m *machine) startTurns(ctx context.Context) error {
	m.user.Model.Script(turnPrompt, slices.Repeat([]codex.Step{codex.Remark(turnRemark), codex.Pause(remarkGap)}, turnRemarks)...)
	server, err := m.user.AppServer(ctx)
	if err != nil {
		return err
	}
	// Codex stalls unless its notifications are read, which waiting for a turn does.
	defer m.stopped.Go(func() { _ = server.WaitTurn("") }) // it fails when Codex has been ended
	begin := func(prompt string, params codex.Params) (string, error) {
		params["cwd"] = m.user.Project
		id, err := server.StartThread(params)
		if err != nil {
			return "", err
		}
		if err := server.BeginTurn(id, prompt); err != nil {
			return "", err
		}
		return id, m.awaitRow(ctx, id)
	}
	m.edited, err = begin(strings.Repeat("[patch] ", patches), codex.Params{"approvalPolicy": "never", "sandbox": "danger-full-access"})
	if err != nil {
		return err
	}
	if err := server.WaitTurn(m.edited); err != nil {
		return err
	}
	m.waiting, err = begin("[ask]", codex.Params{})
	if err != nil {
		return err
	}
	for range runningTurns {
		id, err := begin(turnPrompt, codex.Params{})
		if err != nil {
			return err
		}
		m.running = append(m.running, id)
	}
	return nil
}

// awaitRow waits until Codex has put a new thread at the top of its list.
func (m *machine) awaitRow(ctx context.Context, id string) error {
	m.home.Listed = slices.Insert(m.home.Listed, 0, id)
	return proc.Until(ctx, func() error {
		return m.state.QueryRowContext(ctx, "SELECT id FROM threads WHERE id = ? AND preview <> ''", id).Scan(new(string))
	})
}

func (m *machine) startOthers(ctx context.Context) error {
	const standardDescriptors = 3
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	for range otherProcesses {
		cmd := exec.CommandContext(ctx, "sleep", "infinity")
		cmd.ExtraFiles = slices.Repeat([]*os.File{null}, otherDescriptors-standardDescriptors)
		if err := cmd.Start(); err != nil {
			return err
		}
		m.stopped.Go(func() { _ = cmd.Wait() }) // it only ends by being killed
	}
	return nil
}

func (m *machine) stop() error {
	m.cancel()
	m.stopped.Wait()
	m.user.Close()
	return m.state.Close()
}

// commit changes a running thread's row as Codex does during a turn. Codex's own commits
// come when they will; this one makes sure that no request is answered as the last was.
func (m *machine) commit() error {
	if m == nil {
		return nil
	}
	_, err := m.state.Exec("UPDATE threads SET tokens_used = tokens_used + 1, updated_at_ms = ? WHERE id = ?", time.Now().UnixMilli(), m.running[0])
	if err != nil {
		return fmt.Errorf("committing before a request: %w", err)
	}
	return nil
}

// timed gives the time, as its caller sees it, of a request that follows a commit.
func (m *machine) timed(request func(i int) error) func(int) (time.Duration, error) {
	return func(i int) (time.Duration, error) {
		if err := m.commit(); err != nil {
			return 0, err
		}
		return timed(request)(i)
	}
}

// doing returns the status and the flags that a thread's row should have, if a turn runs in it.
func (m *machine) doing(thread string) string {
	switch {
	case m == nil:
	case thread == m.waiting:
		return "active waitingOnUserInput"
	case slices.Contains(m.running, thread):
		return "active"
	}
	return ""
}
