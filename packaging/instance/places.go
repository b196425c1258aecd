// Package instance puts this computer's node together. Places says where its
// files are, and Run runs it. The run verb, the installer and doctor share both.
package instance

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"codex-node/packaging"
	"codex-node/packaging/account"
	"codex-node/store/paths"
)

// Named holds the places that the user named, as they were typed. An empty one
// was not named.
type Named struct {
	CodexHome, StateDir, Codex string
	// SQLiteHome is CODEX_SQLITE_HOME. It is nil if that is not set, because set
	// to nothing it overrides the service's.
	SQLiteHome *string
}

// WithVariables fills in, from the environment, what no flag has named.
func (n Named) WithVariables() Named {
	n.CodexHome = cmp.Or(n.CodexHome, os.Getenv("CODEX_HOME"))
	n.StateDir = cmp.Or(n.StateDir, os.Getenv("CODEX_NODE_STATE_DIR"))
	if dir, set := os.LookupEnv("CODEX_SQLITE_HOME"); set {
		n.SQLiteHome = &dir
	}
	return n
}

// Service returns the node's installed service. It is nil if there is none, or if
// the user has named another node's state folder.
func (n Named) Service() *packaging.Installed {
	installed, err := packaging.Node.Find()
	if err != nil || !Agrees(n.StateDir, installed.Flag("--state-dir")) {
		return nil
	}
	return installed
}

// Places returns the places with the installed service's as their defaults, so
// that a verb typed in any shell speaks of what the sidebar shows.
func (n Named) Places() Places {
	p := Places{Named: n}
	installed := n.Service()
	if installed == nil {
		return p
	}
	// Root, naming a home of its own, must not use a user's state folder with it.
	if installed.System && account.IsRoot() && !Agrees(n.CodexHome, installed.Flag("--codex-home")) {
		return p
	}
	p.Service = installed
	p.Defaults = installed.Definition
	return p
}

// Agrees reports whether what the user typed, if anything, is the recorded path.
func Agrees(typed, recorded string) bool {
	if typed == "" {
		return true
	}
	path, err := paths.Absolute(typed)
	if err != nil {
		return false
	}
	return path == recorded || paths.Same(path, recorded)
}

// Places says where a node's files are: where the user said, or else where a
// service definition says, or else in the usual place. Its methods give absolute paths.
type Places struct {
	Named    Named
	Defaults packaging.Definition
	// Service is the installed service that Defaults came from, if Named.Places found one.
	Service *packaging.Installed
	// User is whose usual places are meant. It is nil for the user who started us.
	User *account.Account
}

// CodexHome returns Codex's home.
func (p Places) CodexHome() (string, error) {
	return p.absolute(cmp.Or(p.Named.CodexHome, p.Defaults.Flag("--codex-home"), "~/.codex"))
}

// SQLiteHome returns CODEX_SQLITE_HOME, or "". It is absolute, since Codex would
// take a relative one from each terminal's own folder.
func (p Places) SQLiteHome() (string, error) {
	var dir string
	if p.Named.SQLiteHome != nil {
		dir = strings.TrimSpace(*p.Named.SQLiteHome)
	} else if Agrees(p.expandUser(p.Named.CodexHome), p.Defaults.Flag("--codex-home")) {
		dir = p.Defaults.Env["CODEX_SQLITE_HOME"]
	}
	if dir == "" {
		return "", nil
	}
	return p.absolute(dir)
}

// StateDir returns the folder of the node's identity and pairing, and of the relay's certificate.
func (p Places) StateDir() (string, error) {
	if dir := cmp.Or(p.Named.StateDir, p.Defaults.Flag("--state-dir")); dir != "" {
		return p.absolute(dir)
	}
	if p.User != nil {
		return filepath.Join(p.User.Home, ".config", "codex-node"), nil
	}
	userDir := os.UserConfigDir
	if runtime.GOOS == "windows" {
		// The config folder roams between computers, and two nodes with one key disconnect each other.
		userDir = os.UserCacheDir
	}
	parent, err := userDir()
	if err != nil {
		return "", fmt.Errorf("%w; name a folder with --state-dir", err)
	}
	return filepath.Join(parent, "codex-node"), nil
}

// OwnCodexHome is CodexHome for a caller that will open it. It refuses another user's.
func (p Places) OwnCodexHome() (string, error) {
	dir, err := p.CodexHome()
	if err != nil {
		return "", err
	}
	return dir, account.CheckOwner(dir)
}

// OwnStateDir is StateDir for a caller that will write to it. It refuses another user's.
func (p Places) OwnStateDir() (string, error) {
	dir, err := p.StateDir()
	if err != nil {
		return "", err
	}
	return dir, account.CheckOwner(dir)
}

// Codex returns the program that the user named, or else the one on our PATH, or
// else a desktop app's.
func (p Places) Codex() (string, error) {
	name, err := paths.ExpandHome(p.expandUser(cmp.Or(p.Named.Codex, "codex")))
	if err != nil {
		return "", err
	}
	path, err := exec.LookPath(name)
	if err != nil && name == "codex" {
		if ofApp := DesktopCodex(); ofApp != "" {
			return ofApp, nil
		}
	}
	if err != nil {
		return "", fmt.Errorf("%w; install Codex, or name it with --codex", err)
	}
	return filepath.Abs(path)
}

func (p Places) absolute(path string) (string, error) {
	return paths.Absolute(p.expandUser(path))
}

// expandUser has a leading ~ mean the home of p.User, if that is set.
func (p Places) expandUser(path string) string {
	rest, underHome := strings.CutPrefix(path+"/", "~/")
	if p.User == nil || !underHome {
		return path
	}
	return filepath.Join(p.User.Home, rest)
}

// UploadDir returns the folder for uploads, inside a state folder.
func UploadDir(stateDir string) string { return filepath.Join(stateDir, "uploads") }
