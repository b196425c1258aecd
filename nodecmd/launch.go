package nodecmd

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"codex-node/pty/process"
)

// withheldPrefixes start the variables that Codex, and so every command that the
// model runs, must not inherit: the Gateway's secrets, and what describes the
// node's own terminal or service rather than Codex's.
var withheldPrefixes = []string{
	"OPENCLAW_", "CF_ACCESS_",
	"TERM=", "COLORTERM=", "TERM_PROGRAM", "TMUX", "STY=", "ZELLIJ", "KITTY_", "WEZTERM_", "ITERM_", "WT_SESSION=", "VTE_VERSION=", "COLUMNS=", "LINES=",
	"NOTIFY_SOCKET=", "INVOCATION_ID=", "JOURNAL_STREAM=",
	"CODEX_HOME=", "CODEX_SQLITE_HOME=", "PWD=",
}

func isWithheld(variable string) bool {
	upper := strings.ToUpper(variable)
	return slices.ContainsFunc(withheldPrefixes, func(prefix string) bool { return strings.HasPrefix(upper, prefix) })
}

// codex returns the command that runs Codex in dir or, if that is gone, in the
// user's home, where Codex asks which folder to use.
func (n *Node) codex(dir string, args ...string) process.Command {
	if !isFolder(dir) {
		dir, _ = os.UserHomeDir()
	}
	if !isFolder(dir) {
		dir = n.options.CodexHome
	}
	var env []string
	var path string
	for _, variable := range n.options.Env {
		name, value, _ := strings.Cut(variable, "=")
		if strings.EqualFold(name, "PATH") { // Windows has Path, in any case
			path = value
		} else if !isWithheld(variable) {
			env = append(env, variable)
		}
	}
	// codex is often a script, and a version manager keeps its interpreter beside it.
	folders := filepath.SplitList(path)
	if beside := filepath.Dir(n.options.Codex); !slices.Contains(folders, beside) {
		path = strings.TrimSuffix(beside+string(filepath.ListSeparator)+path, string(filepath.ListSeparator))
	}
	env = append(env, "PATH="+path, "PWD="+dir, "CODEX_HOME="+n.options.CodexHome)
	if n.options.SQLiteHome != "" {
		env = append(env, "CODEX_SQLITE_HOME="+n.options.SQLiteHome)
	}
	return process.Command{Path: n.options.Codex, Args: args, Env: env, Dir: dir}
}

func (n *Node) codexInTerminal(dir string, args ...string) process.Command {
	command := n.codex(dir, args...)
	command.Env = append(command.Env, "TERM=xterm-256color", "COLORTERM=truecolor", "OPENCLAW_TERMINAL=1")
	return command
}
