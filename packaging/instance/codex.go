package instance

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// FindCodex returns the first codex in the folders, or "". It is exec.LookPath
// with a PATH other than our own.
func FindCodex(dirs []string) string {
	for _, dir := range dirs {
		if path, err := exec.LookPath(filepath.Join(dir, "codex")); err == nil {
			return path
		}
	}
	return ""
}

// DesktopCodex returns the codex inside the Codex or ChatGPT app for macOS, or "".
// Someone who has only an app has no codex on their PATH.
func DesktopCodex() string {
	folders := []string{"/Applications"}
	if home, err := os.UserHomeDir(); err == nil {
		folders = append(folders, filepath.Join(home, "Applications"))
	}
	var dirs []string
	for _, folder := range folders {
		for _, app := range []string{"ChatGPT.app", "Codex.app"} {
			dirs = append(dirs, filepath.Join(folder, app, "Contents", "Resources"))
		}
	}
	return FindCodex(dirs)
}

// IsProgram reports whether path is a file that we could run.
func IsProgram(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}

// CodexFlag is what to add to an install command to name the codex of the user's shell.
func CodexFlag() string {
	if runtime.GOOS == "windows" {
		return "--codex codex"
	}
	return `--codex "$(command -v codex)"` // this works through sudo too, which drops PATH
}
