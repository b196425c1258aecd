//go:build e2e

// Package vm tests the installed service under real systemd. The script beside it
// builds the machine and runs it.
package vm

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"codex-node/e2e/openclaw"
	"codex-node/e2e/proc"
)

// hostFromGuest is where qemu shows the guest our loopback.
const hostFromGuest = "10.0.2.2"

func TestMain(m *testing.M) {
	if os.Getenv("CODEX_NODE_VM") == "" {
		fmt.Println("skipped: e2e/vm/run builds the machine for these tests")
		return
	}
	status, err := proc.Isolate(func() error { _, err := openclaw.DownloadUsual(); return err }, m.Run)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

// machine is the VM, and a Gateway outside it.
type machine struct {
	dir      string
	sshPort  string
	qemu     *proc.Process
	gateway  *openclaw.Gateway
	operator *openclaw.Operator
}

func boot(t *testing.T) *machine {
	t.Helper()
	port, err := proc.FreePort()
	check(t, err)
	m := &machine{dir: os.Getenv("CODEX_NODE_VM"), sshPort: strconv.Itoa(port)}
	qemu := exec.Command("qemu-system-x86_64", "-accel", "tcg", "-m", "1024", "-nographic", "-kernel", "kernel", "-initrd", "initrd",
		"-append", "root=/dev/vda rw console=ttyS0 quiet", "-drive", "file=disk,format=raw,if=virtio",
		"-nic", "user,model=virtio,hostfwd=tcp:"+proc.Loopback(port)+"-:22")
	qemu.Dir = m.dir
	m.qemu, err = proc.Start(qemu)
	check(t, err)
	t.Cleanup(m.qemu.Kill)

	install, err := openclaw.DownloadUsual()
	check(t, err)
	m.gateway, err = install.StartGateway(t.Context(), t.TempDir(), openclaw.Options{})
	check(t, err)
	t.Cleanup(m.gateway.Kill)
	m.operator, err = m.gateway.Operator(t.Context())
	check(t, err)
	t.Cleanup(m.operator.Close)
	m.await(t, "true")
	return m
}

// login runs a script in a login of its own, which ends with it.
func (m *machine) login(user, script string) *exec.Cmd {
	cmd := exec.Command("ssh", "-F", "none", "-i", filepath.Join(m.dir, "key"), "-p", m.sshPort,
		"-o", "BatchMode=yes", "-o", "ConnectTimeout=20", "-o", "LogLevel=error",
		"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", user+"@127.0.0.1", "bash -e 2>&1")
	cmd.Stdin = strings.NewReader(script)
	return cmd
}

// succeeds runs a script, and checks that it says all the given things.
func (m *machine) succeeds(t *testing.T, user, script string, says ...string) string {
	t.Helper()
	output, err := proc.Output(m.login(user, script))
	check(t, err)
	contains(t, output, says...)
	return output
}

func (m *machine) fails(t *testing.T, user, script string, says ...string) {
	t.Helper()
	output, err := proc.Output(m.login(user, script))
	if err == nil {
		t.Errorf("%s succeeded", script)
	}
	contains(t, output, says...)
}

// await runs a script as root until it succeeds.
func (m *machine) await(t *testing.T, script string) {
	t.Helper()
	check(t, m.qemu.Until(t.Context(), func() error {
		_, err := proc.Output(m.login("root", script))
		return err
	}))
}

func (m *machine) reboot(t *testing.T) {
	t.Helper()
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before := strings.TrimSpace(m.succeeds(t, "root", bootID))
	_ = m.login("root", "systemctl reboot").Run() // the connection may go first
	m.await(t, fmt.Sprintf(`test "$(%s)" != %s`, bootID, before))
}

// serving waits until the sidebar lists that node's threads, and returns one of them.
func (m *machine) serving(t *testing.T, name string) (host *openclaw.Host, thread string) {
	t.Helper()
	check(t, m.qemu.Until(t.Context(), func() (err error) {
		host, err = m.operator.Host(t.Context(), name)
		if err != nil {
			return err
		}
		listing, err := host.List(t.Context(), nil)
		if err != nil || len(listing.Rows) == 0 {
			return errors.Join(errors.New("no thread is listed"), err)
		}
		thread = listing.Rows[0].ThreadID
		_, err = host.Invoke(t.Context(), "codex.appServer.threads.list.v1", openclaw.Params{}) // past any cache
		return err
	}))
	return host, thread
}

func contains(t *testing.T, output string, parts ...string) {
	t.Helper()
	if output != "" {
		t.Log("\n" + output)
	}
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("%q is missing from that output", part)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
