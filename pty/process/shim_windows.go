package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// maxShims bounds a chain of batch files. Yarn's is the longest, with two.
const maxShims = 4

// ResolveShims replaces a package manager's batch file with the program that it
// would start. Windows hands a batch file to cmd.exe, which would run what
// follows an & in a first message as a command.
func (c Command) ResolveShims() (Command, error) {
	named := c.Path
	for range maxShims {
		switch strings.ToLower(filepath.Ext(c.Path)) {
		case ".cmd", ".bat":
			script, err := os.ReadFile(c.Path)
			if err != nil {
				return c, err
			}
			target, found := shimTarget(string(script))
			if !found {
				return c, unrunnable(named)
			}
			c.Path = filepath.Join(filepath.Dir(c.Path), target)
		case ".js", ".mjs", ".cjs":
			return c.withNode(filepath.Dir(named))
		case ".ps1":
			return c, unrunnable(named)
		default:
			return c, nil
		}
	}
	return c, unrunnable(named)
}

func unrunnable(path string) error {
	return fmt.Errorf("%s is a script that only a shell can run; name codex.exe with --codex", path)
}

// shimTarget finds the file to which a shim of npm, pnpm or Yarn passes its
// arguments, as a path from the shim's own folder.
func shimTarget(script string) (target string, found bool) {
	for line := range strings.Lines(script) {
		before, _, passes := strings.Cut(line, "%*")
		before, quoted := strings.CutSuffix(strings.TrimSpace(before), `"`)
		if !passes || !quoted {
			continue
		}
		word := before[strings.LastIndexByte(before, '"')+1:]
		for _, ownFolder := range []string{"%dp0%", "%~dp0"} {
			if target, ok := strings.CutPrefix(word, ownFolder); ok {
				return target, true
			}
		}
	}
	return "", false
}

// withNode runs the script as the shims do: with the Node.js beside them, or else that on PATH.
func (c Command) withNode(shimDir string) (Command, error) {
	node, err := exec.LookPath(filepath.Join(shimDir, "node.exe"))
	if err != nil {
		node, err = exec.LookPath("node.exe")
	}
	if err != nil {
		return c, fmt.Errorf("%s needs Node.js: %w", c.Path, err)
	}
	c.Path, c.Args = node, slices.Concat([]string{c.Path}, c.Args)
	return c, nil
}
