package main

import (
	"cmp"
	"errors"
	"os"

	"codex-node/packaging"
)

const nodeService = "codex-node"

// checkOwner refuses a Codex home that is another user's. Every verb that opens
// the home calls it first.
func (p *places) checkOwner() error {
	home, err := p.codexHome()
	if err != nil {
		return err
	}
	return refuseOthersFolder(home)
}

// followService makes the installed service's places the defaults, so that a verb
// typed in any shell speaks of what the sidebar shows. Flags and variables still
// come first. Root, asking about a system service, becomes that service's user.
func (p *places) followService() error {
	installed := p.installedService()
	if installed == nil {
		return nil
	}
	if home := cmp.Or(p.codexHomeFlag, os.Getenv("CODEX_HOME")); installed.System && isRoot() && !names(home, installed.Flag("--codex-home")) {
		return nil
	}
	return errors.Join(becomeUser(installed.User), p.inherit(installed.Definition))
}

// installedService returns the node's service, or nil if there is none or the
// user has named another node's state folder.
func (p *places) installedService() *packaging.Installed {
	installed, err := findService(nodeService)
	if err != nil || !names(cmp.Or(p.stateDirFlag, os.Getenv("CODEX_NODE_STATE_DIR")), installed.Flag("--state-dir")) {
		return nil
	}
	return installed
}

// inherit takes from a definition the folders that the user has not named.
func (p *places) inherit(d packaging.Definition) error {
	p.stateDirFlag = cmp.Or(p.stateDirFlag, os.Getenv("CODEX_NODE_STATE_DIR"), d.Flag("--state-dir"))
	p.codexHomeFlag = cmp.Or(p.codexHomeFlag, os.Getenv("CODEX_HOME"), d.Flag("--codex-home"))
	if sqliteHome := d.Env["CODEX_SQLITE_HOME"]; sqliteHome != "" && names(p.codexHomeFlag, d.Flag("--codex-home")) {
		if _, set := os.LookupEnv("CODEX_SQLITE_HOME"); !set {
			return os.Setenv("CODEX_SQLITE_HOME", sqliteHome)
		}
	}
	return nil
}

// names reports whether what the user typed, if anything, is the recorded path.
func names(typed, recorded string) bool {
	if typed == "" {
		return true
	}
	path, err := absolute(typed)
	return err == nil && sameFile(path, recorded)
}

// nodeCommand spells a service verb as it must be typed for that service, which may be nil.
func nodeCommand(installed *packaging.Installed, verb string) string {
	switch {
	case installed == nil || !installed.System:
		return "codex-node " + verb
	case verb == "install":
		return "sudo codex-node install --system --user " + installed.User
	}
	return "sudo codex-node " + verb
}

func startFix(installed *packaging.Installed) string {
	return "start it with " + nodeCommand(installed, "start") + "; if it stops again, its log says why: " + installed.Logs()
}
