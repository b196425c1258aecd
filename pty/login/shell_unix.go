//go:build unix

package login

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"codex-node/pty/process"
)

// maxOutputBytes is more than any system lets an environment be.
const maxOutputBytes = 8 << 20

var errNoVariables = errors.New("its profile ended it, or started another program in its place")

// logIn runs the shell as sshd does, and calls found with its variables before it ends
// what the profile left running.
func (u *User) logIn(ctx context.Context, found func([]string)) error {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	err := u.runShell(ctx, true, found)
	if !errors.Is(err, errNoVariables) {
		return err
	}
	// A profile that starts tmux usually does so only in an interactive shell.
	u.log.Warn("an interactive login shell gave no variables; trying one that is not interactive", "shell", u.shell, "error", err)
	return u.runShell(ctx, false, found)
}

func (u *User) runShell(ctx context.Context, interactive bool, found func([]string)) error {
	// The marks set the variables apart from what a profile prints. The script means
	// the same in every shell, fish and tcsh included.
	mark := rand.Text()
	script := fmt.Sprintf("echo %[1]s''begin; /usr/bin/env -0; echo %[1]s''end", mark)
	args := []string{"-c", script}
	if interactive {
		args = []string{"-i", "-c", u.readBashrc() + script}
	}
	cmd := process.Command{Path: u.shell, Args: args, Env: slices.Concat(u.service, []string{"TERM=xterm-256color"}), Dir: u.home}.Cmd()
	cmd.Args[0] = "-" + filepath.Base(u.shell) // the dash makes it a login shell
	// A profile may replace the shell with another, which then reads the script here.
	cmd.Stdin = strings.NewReader(script + "\n")
	cmd.WaitDelay = process.HangUpGrace
	output, stdout, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	cmd.Stdout = stdout
	group, err := process.Start(cmd)
	stdout.Close()
	if err != nil {
		return err
	}
	defer group.End(process.HangUpGrace)
	defer context.AfterFunc(ctx, func() { output.Close() })()

	variables, err := readVariables(output, mark+"begin\n", mark+"end\n")
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	found(variables)
	return nil
}

// readBashrc returns the command that reads .bashrc, if the shell is bash and its
// profile does not. A login bash skips that file, though a desktop's terminals read it.
func (u *User) readBashrc() string {
	if filepath.Base(u.shell) != "bash" {
		return ""
	}
	for _, name := range []string{".bash_profile", ".bash_login", ".profile"} {
		profile, err := os.ReadFile(filepath.Join(u.home, name))
		if bytes.Contains(profile, []byte(".bashrc")) {
			return ""
		}
		if err == nil { // bash reads only the first that exists
			break
		}
	}
	return ". ~/.bashrc; "
}

// readVariables stops at the end mark, since a job in the background may keep the
// output open.
func readVariables(output io.Reader, begin, end string) ([]string, error) {
	var seen []byte
	buf := make([]byte, 32<<10)
	for len(seen) < maxOutputBytes {
		n, err := output.Read(buf)
		unsearched := max(0, len(seen)-len(end))
		seen = append(seen, buf[:n]...)
		if bytes.Contains(seen[unsearched:], []byte(end)) {
			_, rest, _ := strings.Cut(string(seen), begin)
			list, _, _ := strings.Cut(rest, end)
			return parseVariables(list), nil
		}
		if err != nil {
			return nil, errNoVariables
		}
	}
	return nil, errors.New("its profile prints without end")
}

// parseVariables reads the output of env -0.
func parseVariables(list string) (variables []string) {
	for record := range strings.SplitAfterSeq(list, "\x00") {
		record, whole := strings.CutSuffix(record, "\x00")
		name, value, assigns := strings.Cut(record, "=")
		name = name[strings.LastIndexByte(name, '\n')+1:] // a job in the background may have printed a line
		shellsOwn := slices.Contains([]string{"", "_", "SHLVL", "OLDPWD", "PWD", "TERM", "GPG_TTY"}, name)
		if whole && assigns && !shellsOwn {
			variables = append(variables, name+"="+value)
		}
	}
	return variables
}

// profileVersions returns a text that changes when a usual start-up file of sh, bash,
// zsh, fish or tcsh does.
func profileVersions(home string, env []string) string {
	zsh := cmp.Or(Get(env, "ZDOTDIR"), home)
	fish := filepath.Join(cmp.Or(Get(env, "XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "fish")
	var versions strings.Builder
	for _, place := range []struct{ dir, names string }{
		{"/etc", "profile profile.d"},
		{home, ".profile .bash_profile .bash_login .bashrc .login .cshrc .tcshrc"},
		{zsh, ".zshenv .zprofile .zshrc .zlogin"},
		{fish, "config.fish conf.d fish_variables"},
	} {
		for name := range strings.FieldsSeq(place.names) {
			if info, err := os.Stat(filepath.Join(place.dir, name)); err == nil {
				fmt.Fprintln(&versions, name, info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return versions.String()
}
