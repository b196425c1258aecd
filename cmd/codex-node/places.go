package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
)

// uploadsFolder is inside the state folder.
const uploadsFolder = "uploads"

// places holds the flags that say where things are. Its methods give absolute paths.
type places struct {
	codexHomeFlag, codexFlag, stateDirFlag string
}

func addPlaceFlags(root *cobra.Command) *places {
	p, flags := &places{}, root.PersistentFlags()
	flags.StringVar(&p.codexHomeFlag, "codex-home", "", "Codex's home `folder` (default $CODEX_HOME, else ~/.codex)")
	flags.StringVar(&p.codexFlag, "codex", "", "the codex `program` (default: found on PATH)")
	flags.StringVar(&p.stateDirFlag, "state-dir", "", "the `folder` for identity and pairing (default $CODEX_NODE_STATE_DIR, else codex-node in the user's config folder)")
	return p
}

func (p *places) codexHome() (string, error) {
	return absolute(cmp.Or(p.codexHomeFlag, os.Getenv("CODEX_HOME"), "~/.codex"))
}

func (p *places) stateDir() (string, error) {
	if dir := cmp.Or(p.stateDirFlag, os.Getenv("CODEX_NODE_STATE_DIR")); dir != "" {
		return absolute(dir)
	}
	userDir := os.UserConfigDir
	if runtime.GOOS == "windows" {
		userDir = os.UserCacheDir // the other roams, and computers that share a key take each other's link
	}
	config, err := userDir()
	if err != nil {
		return "", fmt.Errorf("%w; name a folder with --state-dir", err)
	}
	return filepath.Join(config, "codex-node"), nil
}

func (p *places) codex() (string, error) {
	name, err := expandHome(cmp.Or(p.codexFlag, "codex"))
	if err != nil {
		return "", err
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%w; install Codex, or name it with --codex", err)
	}
	return filepath.Abs(path)
}

func absolute(path string) (string, error) {
	path, err := expandHome(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// expandHome does what the shell leaves undone in --flag=~/dir.
func expandHome(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, path[1:]), err
}
