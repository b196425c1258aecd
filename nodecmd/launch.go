package nodecmd

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"codex-node/nodecmd/daemon"
	"codex-node/pty"
	"codex-node/pty/login"
	"codex-node/pty/process"
	"codex-node/store/paths"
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

const (
	// titleSetting makes Codex name its thread in the terminal's title.
	titleSetting = `tui.terminal_title=["activity","thread-id"]`
	// unloadSetting makes a Codex without the daemon close a thread as soon as it has left
	// it. By default it keeps the lock for a minute, in which no other Codex can write there.
	unloadSetting = "thread_unload_delay_secs=0"
	// daemonTimeout is how long a daemon has to answer before a terminal does without it.
	daemonTimeout = 2 * time.Second
)

func withoutWithheld(env []string) []string { return slices.DeleteFunc(slices.Clone(env), isWithheld) }

// environment returns the variables of a program that the node starts for the user.
func (n *Node) environment(ctx context.Context) []string {
	env := withoutWithheld(n.user.Env(ctx)) // the profile may export the Gateway's secrets too
	env = append(env, "CODEX_HOME="+n.options.CodexHome)
	if n.options.SQLiteHome != "" {
		env = append(env, "CODEX_SQLITE_HOME="+n.options.SQLiteHome)
	}
	return env
}

// shellCommand returns the command that runs a script of the user's in their shell.
func (n *Node) shellCommand(ctx context.Context, script string) process.Command {
	command := n.user.Shell(script)
	command.Env = n.environment(ctx)
	return command
}

// codexCommand returns the command that runs Codex in dir or, if that is gone, in the
// user's home, where Codex asks which folder to use.
func (n *Node) codexCommand(ctx context.Context, dir string, args ...string) (process.Command, error) {
	userHome, _ := os.UserHomeDir() // "" is no folder
	dir, err := paths.FirstFolder(ctx, dir, userHome)
	if err != nil {
		return process.Command{}, err
	}
	dir = cmp.Or(dir, n.options.CodexHome)
	env := append(n.environment(ctx), "PWD="+dir)
	// codex is often a script, and a version manager keeps its interpreter beside it.
	folders := filepath.SplitList(login.Get(env, "PATH"))
	if beside := filepath.Dir(n.options.Codex); !slices.Contains(folders, beside) {
		env = login.Set(env, "PATH", strings.Join(slices.Insert(folders, 0, beside), string(filepath.ListSeparator)))
	}
	return process.Command{Path: n.options.Codex, Args: args, Env: env, Dir: dir}, ctx.Err()
}

// codexInTerminal says how to run Codex's terminal UI, with our options between the
// two lists of arguments.
//
// Left to itself Codex would start a daemon, which would outlive the node and give the
// service's environment to the desk's windows. With --remote it only joins one, and
// fails if that is gone or too new for it. With a setting and no --remote it runs its
// turns itself.
func (n *Node) codexInTerminal(dir string, before, after []string) func(context.Context) (pty.Program, error) {
	return func(ctx context.Context) (pty.Program, error) {
		standalone, err := n.codexCommand(ctx, dir)
		if err != nil {
			return pty.Program{}, err
		}
		standalone.Env = append(standalone.Env, "TERM=xterm-256color", "COLORTERM=truecolor", "OPENCLAW_TERMINAL=1")
		viaDaemon := standalone
		standalone.Args = slices.Concat(before, []string{"-c", titleSetting, "-c", unloadSetting, "-c", "features.daemon_auto_start=false"}, after)
		// No feature may be set here: Codex would offer to restart the daemon with it.
		viaDaemon.Args = slices.Concat(before, []string{"-c", titleSetting, "--remote", "unix://"}, after)
		if !n.daemonRuns(ctx) {
			return pty.Program{Command: standalone}, nil
		}
		return pty.Program{Command: viaDaemon, Fallback: &standalone}, nil
	}
}

// daemonRuns reports whether a terminal should join Codex's daemon. A node that may not
// connect can only check that the socket's file exists. If a daemon that was killed left
// that file, Codex offers to run without the daemon.
func (n *Node) daemonRuns(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, daemonTimeout)
	defer cancel()
	_, err := n.catalog.Daemon.PID(ctx)
	if errors.Is(err, daemon.ErrOff) || errors.Is(err, daemon.ErrUnsupported) {
		return daemon.HasSocket(n.catalog.Home)
	}
	return err == nil
}
