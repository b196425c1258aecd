package main

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"codex-node/packaging"
)

// serviceEnvironment returns the variables without which the service would read
// other databases, or reach the Gateway otherwise, than this shell does.
func (n *nodeInstaller) serviceEnvironment(earlier packaging.Definition) (env map[string]string, err error) {
	env = map[string]string{}
	if dir := strings.TrimSpace(os.Getenv("CODEX_SQLITE_HOME")); dir != "" {
		if env["CODEX_SQLITE_HOME"], err = filepath.Abs(dir); err != nil {
			return nil, err
		}
	}
	for _, name := range networkVariables() {
		value, set := os.LookupEnv(name)
		if !set {
			value = earlier.Env[name]
			err = errors.Join(err, setIfAny(name, value)) // for the pairing
		}
		switch {
		case strings.EqualFold(name, "HTTPS_PROXY") && strings.Contains(value, "@"):
			n.warnings = append(n.warnings, name+" holds a password, so the service does not get it and connects without the proxy")
		case value != "":
			env[name] = value
		}
	}
	return env, err
}

func networkVariables() []string {
	return []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"}
}

func setIfAny(name, value string) error {
	if value == "" {
		return nil
	}
	return os.Setenv(name, value)
}

// locateCodex returns codex, or "" if there is none, and the PATH to run it with.
// forOther means that this shell is not that of the service's user.
func (n *nodeInstaller) locateCodex(earlier packaging.Definition, forOther bool) (codex, path string, err error) {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	if home, err := os.UserHomeDir(); err == nil && forOther {
		dirs = slices.Concat([]string{filepath.Join(home, ".local", "bin"), filepath.Join(home, "bin")}, dirs)
	}
	dirs = lastingFolders(dirs)
	switch {
	case n.where.codexFlag != "":
		if codex, err = n.where.codex(); err != nil {
			return "", "", err
		}
	case isProgram(earlier.Flag("--codex")):
		codex = earlier.Flag("--codex")
		if ours := findProgram("codex", dirs); ours != "" && !sameFile(ours, codex) {
			n.warnings = append(n.warnings, "the service keeps "+codex+"; for this shell's "+ours+", install again with"+codexHint())
		}
		dirs = lastingFolders(slices.Concat(filepath.SplitList(earlier.Env["PATH"]), dirs))
	default:
		codex = findProgram("codex", dirs)
	}
	if codex != "" {
		own := lasting(filepath.Dir(codex))
		if codex = filepath.Join(own, filepath.Base(codex)); !slices.Contains(dirs, own) {
			dirs = slices.Insert(dirs, 0, own) // a version manager keeps the interpreter beside the script
		}
	} else if !n.settings.ReadOnly {
		n.warnings = append(n.warnings, "there is no codex on PATH, so threads can be read but not opened; install Codex, then install again with"+codexHint())
	}
	return codex, strings.Join(dirs, string(filepath.ListSeparator)), nil
}

// codexHint follows an install command, to name the codex of the user's shell.
func codexHint() string {
	if runtime.GOOS == "windows" {
		return " --codex codex"
	}
	return ` --codex "$(command -v codex)"` // this works through sudo too, which drops PATH
}

// lastingFolders keeps, once each, the entries of a PATH that mean the same to a service.
func lastingFolders(dirs []string) (kept []string) {
	for _, dir := range dirs {
		if dir = lasting(dir); filepath.IsAbs(dir) && !slices.Contains(kept, dir) {
			kept = append(kept, dir)
		}
	}
	return kept
}

// lasting sees through the link that fnm makes for each shell, which goes with that shell.
func lasting(dir string) string {
	if strings.Contains(dir, "fnm_multishells") {
		target, _ := filepath.EvalSymlinks(dir)
		return cmp.Or(target, dir)
	}
	return dir
}

// findProgram is exec.LookPath with a PATH other than our own.
func findProgram(name string, dirs []string) string {
	for _, dir := range dirs {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}

func isProgram(path string) bool {
	_, err := exec.LookPath(path)
	return err == nil
}
