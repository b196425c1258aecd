package peers

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"codex-node/e2e/proc"
)

// The oldest Node.js that OpenClaw accepts.
const nodeMajor, nodeMinor = 24, 16

// findNode returns the folder that holds a suitable node.
func (c *Cache) findNode(ctx context.Context) (string, error) {
	if path, err := exec.LookPath("node"); err == nil {
		// A version manager's shim would not work under another HOME, so ask for the real file.
		answer, err := proc.Output(exec.CommandContext(ctx, path, "-p", "process.version + ' ' + process.execPath"))
		version, program, _ := strings.Cut(strings.TrimSpace(answer), " ")
		if err == nil && newEnough(version) {
			return filepath.Dir(program), nil
		}
	}
	dir, err := c.Folder(ctx, fmt.Sprint("node-", nodeMajor), func(dir string) error {
		_, err := proc.Output(exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", dir,
			"--override-channels", "--channel", "conda-forge", fmt.Sprintf("nodejs>=%d.%d,<%d", nodeMajor, nodeMinor, nodeMajor+1)))
		return err
	})
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("OpenClaw needs Node.js %d.%d or a later %[1]d.x: put one on PATH, or install micromamba to have it fetched",
			nodeMajor, nodeMinor)
	}
	return filepath.Join(dir, "bin"), err
}

func newEnough(version string) bool {
	var major, minor int
	_, err := fmt.Sscanf(version, "v%d.%d", &major, &minor)
	// OpenClaw's own range: it skips 25, and 26.0.
	switch {
	case err != nil:
		return false
	case major == nodeMajor:
		return minor >= nodeMinor
	case major == 26:
		return minor >= 1
	default:
		return major > 26
	}
}

// path is a PATH with the given folders, then Node.js, then rest.
func (c *Cache) path(rest string, first ...string) string {
	return strings.Join(append(first, c.nodeBin, rest), string(os.PathListSeparator))
}

// npm runs npm with the user's own settings, so that a mirror or a proxy applies.
func (c *Cache) npm(ctx context.Context, args ...string) (string, error) {
	program, err := exec.LookPath(filepath.Join(c.nodeBin, "npm"))
	if err != nil {
		program = "npm" // some systems package it apart from node
	}
	cmd := exec.CommandContext(ctx, program, append(args, "--no-audit", "--no-fund", "--no-update-notifier")...)
	cmd.Dir = c.Dir
	cmd.Env = append(os.Environ(), "PATH="+c.path(os.Getenv("PATH")), "DO_NOT_TRACK=1")
	return proc.Output(cmd)
}
