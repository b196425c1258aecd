package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"codex-node/nodecmd/catalog"
	"codex-node/pty"
	"codex-node/store"
	"codex-node/store/sqlite"
	"codex-node/store/text"
)

const (
	// codexPatience is generous for Node.js starting from a cold disk.
	codexPatience = 20 * time.Second
	// maxQuotedBytes is how much of codex's output a finding repeats.
	maxQuotedBytes = 300
)

func (e *examination) checkHome(ctx context.Context, dir string) {
	if _, err := os.ReadDir(dir); err != nil {
		e.fail("codex home", "run Codex once, or name its home: "+nodeCommand(e.installed, "install")+" --codex-home FOLDER", "%v", err)
		return
	}
	e.pass("codex home", "%s", dir)
	home := catalog.Open(store.Options{Dir: dir, SQLiteHome: os.Getenv("CODEX_SQLITE_HOME")})
	defer home.Close()
	d := home.List.Diagnose(ctx)
	e.checkDatabases(d)
	for _, fault := range d.Faults {
		e.fail("database", fixFor(fault), "%v", fault)
	}
	if len(d.Faults) > 0 {
		return
	}
	e.pass("threads", "%d listed, %d rows without a rollout file, %d rollout files without a row", d.Listed, d.RowsWithoutFiles, d.FilesWithoutRows)
	if d.RowsWithoutFiles > 0 {
		e.doubt("threads", "to see them again, restore their files under "+filepath.Join(dir, "sessions"),
			"%d hidden, here as in Codex, because the rollout file is gone", d.RowsWithoutFiles)
	}
}

func (e *examination) checkDatabases(d store.Diagnosis) {
	chosen := ""
	if d.ChosenBy != "" {
		chosen = ", chosen by " + d.ChosenBy
	}
	for _, db := range []store.Database{d.State, d.History} {
		if db.Exists && db.Schema > 0 {
			e.pass("database", "%s, schema %d%s", db.Path, db.Schema, chosen)
		}
	}
	if d.State.Path != "" && !d.State.Exists && len(d.Faults) == 0 {
		e.doubt("database", "run Codex once, or check sqlite_home and CODEX_SQLITE_HOME",
			"there is no %s%s, so threads are listed from their rollout files", d.State.Path, chosen)
	}
	if d.State.Schema > store.NewestKnownSchema {
		e.doubt("database", "if threads look wrong, upgrade codex-node", "schema %d is newer than %d, the last that this version knows", d.State.Schema, store.NewestKnownSchema)
	}
	for _, path := range d.Newer {
		e.fail("database", "upgrade codex-node", "%s is from a newer Codex, and is not read", path)
	}
	for _, path := range d.Ignored {
		e.pass("database", "%s is not read, since Codex does not use it", path)
	}
}

func fixFor(fault error) string {
	switch {
	case errors.Is(fault, sqlite.ErrLocked):
		return "wait, or close the program that holds it; the node recovers by itself"
	case errors.Is(fault, sqlite.ErrDamaged):
		return "quit Codex, then restore the file from a backup or move it aside with its -wal and -shm; threads are then read from their rollout files"
	case errors.Is(fault, store.ErrConfig):
		return "correct config.toml"
	case errors.Is(fault, sqlite.ErrUnreadable), errors.Is(fault, fs.ErrPermission):
		return "let " + userName(os.Geteuid()) + " read it, and write to its folder"
	}
	return "check that the disk is mounted, and that Codex itself can list its threads"
}

// checkCodex runs codex with the PATH that the service has.
func (e *examination) checkCodex(ctx context.Context) {
	if e.saved.Settings.ReadOnly {
		e.pass("codex", "not needed, since the node is read-only")
		return
	}
	fix := "in a shell where codex works, run: " + nodeCommand(e.installed, "install") + codexHint()
	program, path, err := e.serviceCodex()
	if err != nil {
		e.fail("codex", fix, "threads can be read but not opened: %v", err)
		return
	}
	// Even for --version Codex writes to its home.
	scratch, err := os.MkdirTemp("", "codex-node-doctor")
	if err != nil {
		e.doubt("codex", "set TMPDIR to a folder that you can write", "%s was not tried: %v", program, err)
		return
	}
	defer os.RemoveAll(scratch)
	ctx, cancel := context.WithTimeout(ctx, codexPatience)
	defer cancel()
	command := pty.Command{Path: program, Args: []string{"--version"}, Dir: scratch, Env: append(os.Environ(), "PATH="+path, "CODEX_HOME="+scratch)}
	var stdout, stderr strings.Builder
	switch exit, err := pty.RunPiped(ctx, command, nil, &stdout, &stderr); {
	case err != nil:
		e.fail("codex", fix, "%s does not run: %v", program, err)
	case exit != pty.Exit{}:
		e.fail("codex", fix, "%s fails with the service's PATH: %s", program, text.OneLine(stderr.String(), maxQuotedBytes))
	default:
		e.pass("codex", "%s, %s", program, text.OneLine(stdout.String(), maxQuotedBytes))
	}
}

func (e *examination) serviceCodex() (program, path string, err error) {
	if e.installed == nil || e.installed.Unreadable != nil || e.where.codexFlag != "" {
		program, err = e.where.codex()
		return program, os.Getenv("PATH"), err
	}
	program, path = e.installed.Flag("--codex"), e.installed.Env["PATH"]
	if program == "" {
		if program = findProgram("codex", filepath.SplitList(path)); program == "" {
			return "", "", errors.New("there is no codex on the service's PATH")
		}
	}
	if !isProgram(program) {
		return "", "", errors.New("the service runs " + program + ", which is gone")
	}
	return program, path, nil
}
