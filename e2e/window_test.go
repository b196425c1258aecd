//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"codex-node/e2e/proc"
)

// A window is a shell in a real terminal at the desk: tmux.
type window struct{ desk *desk }

func (d *desk) openWindow(cols, rows int) window {
	d.t.Helper()
	w := window{d}
	must(w.tmux("-f", "/dev/null", "new-session", "-d", "-x", strconv.Itoa(cols), "-y", strconv.Itoa(rows),
		"-c", d.home.Project, "bash", "--norc"))(d.t)
	d.t.Cleanup(func() { must(w.tmux("kill-server"))(d.t) })
	return w
}

func (w window) tmux(args ...string) (string, error) {
	d := w.desk
	cmd := exec.CommandContext(context.WithoutCancel(d.ctx), "tmux", "-u", "-S", filepath.Join(d.home.UserDir, "tmux"))
	cmd.Args = append(cmd.Args, args...)
	cmd.Env = d.node.Command(d.ctx).Env
	return proc.Output(cmd)
}

func (w window) Text() string {
	w.desk.t.Helper()
	return must(w.tmux("capture-pane", "-p"))(w.desk.t)
}

func (w window) Type(keys string) error {
	_, err := w.tmux(append([]string{"send-keys", "-H"}, strings.Fields(fmt.Sprintf("% x", keys))...)...)
	return err
}

// run enters a command at the shell's prompt.
func (w window) run(command string) {
	w.desk.t.Helper()
	check(w.desk.t, w.Type(command+"\r"))
}

// state fills in a tmux format, such as #{alternate_on}.
func (w window) state(format string) string {
	w.desk.t.Helper()
	return strings.TrimSpace(must(w.tmux("display-message", "-p", format))(w.desk.t))
}
