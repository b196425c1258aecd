// Package paths reads paths as people and Codex spell them.
package paths

import (
	"os"
	"path"
	"path/filepath"
	"strings"
)

// ExpandHome replaces a leading ~ with the user's home folder. A shell does not
// do that in --flag=~/dir, and nothing does it for a path from a file or a browser.
func ExpandHome(name string) (string, error) {
	first, _, _ := strings.Cut(filepath.ToSlash(name), "/")
	if first != "~" {
		return name, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(home, name[1:]), nil
}

// Absolute is [filepath.Abs] after [ExpandHome].
func Absolute(name string) (string, error) {
	name, err := ExpandHome(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(name)
}

// Same reports whether two paths lead to one existing file or folder.
func Same(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// CleanCwd spells a working folder as Codex does in its list, and without the
// prefix that Windows has for long paths. The folder may be another system's.
func CleanCwd(cwd string) string {
	if share, ok := strings.CutPrefix(cwd, `\\?\UNC\`); ok {
		cwd = `\\` + share
	}
	cwd = strings.TrimPrefix(cwd, `\\?\`)
	switch {
	case strings.HasPrefix(cwd, "/"):
		return path.Clean(cwd)
	case filepath.IsAbs(cwd):
		return filepath.Clean(cwd)
	}
	return cwd
}
