package doctor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"codex-node/packaging/instance"
	"codex-node/pty/process"
	"codex-node/store/text"
)

const (
	// codexTimeout is generous for Node.js starting from a cold disk.
	codexTimeout = 20 * time.Second
	// maxQuotedBytes is how much of codex's output a finding repeats.
	maxQuotedBytes = 300
)

// checkCodex runs codex with the PATH that the service has.
func (d *Doctor) checkCodex(ctx context.Context, readOnly bool) {
	if readOnly {
		d.pass("codex", "not needed, since the node is read-only")
		return
	}
	fix := "in a shell where codex works, run: " + d.command("install") + " " + instance.CodexFlag()
	program, path, err := d.findCodex()
	if err != nil {
		d.fail("codex", fix, "threads can be read but not opened: %v", err)
		return
	}
	// Even for --version Codex writes to its home.
	scratch, err := os.MkdirTemp("", "codex-node-doctor")
	if err != nil {
		d.warn("codex", "set TMPDIR to a folder that you can write", "%s was not tried: %v", program, err)
		return
	}
	defer os.RemoveAll(scratch)
	ctx, cancel := context.WithTimeout(ctx, codexTimeout)
	defer cancel()
	command := process.Command{
		Path: program,
		Args: []string{"--version"},
		Dir:  scratch,
		Env:  append(os.Environ(), "PATH="+path, "CODEX_HOME="+scratch),
	}
	var stdout, stderr strings.Builder
	exit, err := process.Run(ctx, command, nil, &stdout, &stderr)
	switch {
	case err != nil:
		d.fail("codex", fix, "%s does not run: %v", program, err)
	case exit != process.Exit{}:
		d.fail("codex", fix, "%s fails with the service's PATH: %s", program, text.OneLine(stderr.String(), maxQuotedBytes))
	default:
		d.pass("codex", "%s, %s", program, text.OneLine(stdout.String(), maxQuotedBytes))
	}
}

// findCodex returns the service's codex and PATH. It returns this shell's if there
// is no service, or if the user named a codex.
func (d *Doctor) findCodex() (program, path string, err error) {
	if !d.serviceIsReadable() || d.Places.Named.Codex != "" {
		program, err = d.Places.Codex()
		return program, os.Getenv("PATH"), err
	}
	program, path = d.installed.Flag("--codex"), d.installed.Env["PATH"]
	if program == "" {
		program = cmp.Or(instance.FindCodex(filepath.SplitList(path)), instance.DesktopCodex())
	}
	if program == "" {
		return "", "", errors.New("there is no codex on the service's PATH")
	}
	if !instance.IsProgram(program) {
		return "", "", errors.New("the service runs " + program + ", which is gone")
	}
	return program, path, nil
}
