package install

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"codex-node/packaging/instance"
	"codex-node/store/paths"
)

// define fills in the node's definition. It changes nothing and dials nobody.
func (in *nodeInstallation) define() error {
	home, err := in.places.OwnCodexHome()
	if err != nil {
		return err
	}
	if _, err := os.ReadDir(home); err != nil {
		in.addWarning("no threads can be listed yet (%v); run Codex once, or install again with --codex-home", err)
	}
	sqliteHome, err := in.places.SQLiteHome()
	if err != nil {
		return err
	}
	codex, dirs, err := in.chooseCodex()
	if err != nil {
		return err
	}

	in.definition.Description = "Codex threads for the OpenClaw Gateway"
	in.definition.Args = []string{"run", "--codex-home", home, "--state-dir", in.stateDir}
	if codex != "" {
		codex, dirs = withOwnFolder(codex, dirs)
		in.definition.Args = append(in.definition.Args, "--codex", codex)
	} else if !in.settings.ReadOnly {
		in.addWarning("there is no codex on PATH, so threads can be read but not opened; install Codex, then install again with %s", instance.CodexFlag())
	}
	in.setVariable("PATH", strings.Join(dirs, string(filepath.ListSeparator)))
	in.setVariable("CODEX_SQLITE_HOME", sqliteHome)
	if cache := in.getenv("XDG_CACHE_HOME"); !in.System && filepath.IsAbs(cache) {
		in.setVariable("XDG_CACHE_HOME", cache) // under sudo it would be root's
	}
	return in.keepNetwork()
}

func (in *nodeInstallation) addWarning(format string, args ...any) {
	in.warnings = append(in.warnings, fmt.Sprintf(format, args...))
}

// chooseCodex returns codex, or "" if there is none, and the PATH to run it with.
// It takes the one that the user named, or else the earlier service's, or else this
// shell's, or else a desktop app's.
func (in *nodeInstallation) chooseCodex() (codex string, dirs []string, err error) {
	dirs = filepath.SplitList(os.Getenv("PATH"))
	if in.System {
		// This is sudo's PATH, which lacks the user's own folders.
		dirs = slices.Concat(in.userProgramFolders(), dirs)
	}
	dirs = servicePath(dirs)
	if in.Named.Codex != "" {
		codex, err = in.places.Codex()
		return codex, dirs, err
	}
	ofShell := instance.FindCodex(dirs)
	earlier := in.places.Defaults
	ofService := earlier.Flag("--codex")
	if !instance.IsProgram(ofService) {
		return cmp.Or(ofShell, instance.DesktopCodex()), dirs, nil
	}
	if ofShell != "" && !paths.Same(ofShell, ofService) {
		in.addWarning("the service keeps %s; for this shell's %s, install again with %s", ofService, ofShell, instance.CodexFlag())
	}
	dirs = slices.Concat(filepath.SplitList(earlier.Env["PATH"]), dirs)
	return ofService, servicePath(dirs), nil
}

func (in *nodeInstallation) userProgramFolders() []string {
	home, _ := os.UserHomeDir() // without one the folders are relative, and servicePath drops them
	if in.places.User != nil {
		home = in.places.User.Home
	}
	return []string{filepath.Join(home, ".local", "bin"), filepath.Join(home, "bin")}
}

// withOwnFolder puts codex's folder on the PATH, since codex is often a script and
// a version manager keeps the interpreter beside it.
func withOwnFolder(codex string, dirs []string) (string, []string) {
	dir := permanentFolder(filepath.Dir(codex))
	if !slices.Contains(dirs, dir) {
		dirs = slices.Insert(dirs, 0, dir)
	}
	return filepath.Join(dir, filepath.Base(codex)), dirs
}

// servicePath keeps, once each, the entries of a PATH that mean the same to a service.
func servicePath(dirs []string) []string {
	var kept []string
	for _, dir := range dirs {
		dir = permanentFolder(dir)
		if filepath.IsAbs(dir) && !slices.Contains(kept, dir) {
			kept = append(kept, dir)
		}
	}
	return kept
}

// permanentFolder follows the link that fnm, a Node.js version manager, makes for
// each shell. That link is deleted when the shell ends.
func permanentFolder(dir string) string {
	if !strings.Contains(dir, "fnm_multishells") {
		return dir
	}
	target, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return dir
	}
	return target
}
