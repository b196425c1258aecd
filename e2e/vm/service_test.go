//go:build e2e

package vm

import (
	"bufio"
	"fmt"
	"strings"
	"testing"

	"codex-node/e2e/openclaw"
	"codex-node/e2e/proc"
)

const (
	awkwardFolder = `my 100%h $HOME "it's"`
	// The fake codex is one sleep, and its daemon another.
	terminalProcess, daemonProcess = "'^sleep 7002'", "'^sleep 7001'"
)

func TestServices(t *testing.T) {
	m := boot(t)
	m.succeeds(t, "root", "dpkg -i /codex-node.deb; codex-node version", "codex-node ")
	for _, step := range []struct {
		name string
		test func(*testing.T)
	}{
		{"a user installs with the shared secret", m.installForUser},
		{"root installs with a setup code", m.installForSystem},
		{"root installs a relay", m.installRelay},
		{"both come back after kill -9", m.kill},
		{"the user's service survives logout", m.logOut},
		{"both come back after a reboot", m.restartMachine},
		{"stopping needs --force in a turn, ends terminals and spares the daemon", m.stop},
		{"uninstall keeps the pairing unless purged", m.uninstall},
	} {
		if !t.Run(step.name, step.test) {
			m.succeeds(t, "root", "journalctl --no-pager -n 80 _COMM=codex-node")
			return
		}
	}
}

func (m *machine) installForUser(t *testing.T) {
	install, err := proc.Start(m.login("desk", fmt.Sprintf(`
		cd my*; export PATH="$PWD/bin:$PATH" CODEX_HOME="$PWD/codex-home" OPENCLAW_GATEWAY_TOKEN=%s
		codex-node install --host %s --port %d --display-name desk`, m.gateway.Token, hostFromGuest, m.gateway.Port)))
	check(t, err)
	defer install.Kill()
	for _, approval := range []struct {
		kind    openclaw.Approval
		command string
	}{{openclaw.DeviceApproval, "openclaw devices approve"}, {openclaw.CommandsApproval, "openclaw nodes approve"}} {
		_, err = install.WaitLog(t.Context(), approval.command)
		check(t, err)
		check(t, m.operator.Approve(t.Context(), approval.kind, "desk"))
	}
	err = install.Wait(t.Context())
	// With no polkit on this machine, only root may turn lingering on.
	contains(t, install.Log(), "The node is usable", "sudo loginctl enable-linger desk")
	check(t, err)
	m.succeeds(t, "root", "loginctl enable-linger desk")
	m.serving(t, "desk")

	// This login has neither the PATH nor the CODEX_HOME of the installation.
	m.succeeds(t, "desk", `
		pid=$(pgrep -u desk -x codex-node)
		codex-node status; codex-node doctor; codex-node threads --limit 2
		codex-node install
		test "$(pgrep -u desk -x codex-node)" = "$pid"`, "codex-cli 0.177.4", awkwardFolder)
	m.fails(t, "root", fmt.Sprintf("grep -rqs -e %s /home/desk /var/log /run/log /proc/$(pgrep -u desk -x codex-node)/{environ,cmdline}", m.gateway.Token))
}

func (m *machine) installForSystem(t *testing.T) {
	code, err := m.operator.SetupCode(t.Context(), fmt.Sprintf("ws://%s:%d", hostFromGuest, m.gateway.Port))
	check(t, err)
	flags := ` --codex-home /home/server/my*/codex-home --codex /home/server/my*/bin/codex --display-name server --pair ` + code
	m.fails(t, "root", "codex-node install"+flags, "belongs to server", "--system --user server")
	m.succeeds(t, "root", "codex-node install --system --user server"+flags, "The node is usable")
	m.serving(t, "server")
	m.succeeds(t, "root", `
		codex-node status; codex-node doctor; codex-node threads --limit 2
		codex-node restart; codex-node install --system --user server --force
		test -z "$(find /home/server ! -user server -o ! -group server)"
		test ! -e /root/.config/codex-node`)
	m.succeeds(t, "server", "codex-node status; codex-node doctor")
	m.fails(t, "server", "codex-node stop", "sudo codex-node stop")
	m.fails(t, "server", "codex-node install", "already installed in /etc/systemd/system")
}

func (m *machine) installRelay(t *testing.T) {
	m.succeeds(t, "root", fmt.Sprintf(`
		codex-node relay install --system --user server --listen 127.0.0.1:18800 --gateway ws://%s:%d
		codex-node relay restart`, hostFromGuest, m.gateway.Port), "relay://")
	m.await(t, "ss -ltn | grep :18800")
	m.succeeds(t, "root", `
		test -z "$(find /home/server ! -user server)"
		codex-node relay uninstall --purge
		test -z "$(ss -Hltn sport 18800)"; codex-node status`)
}

func (m *machine) kill(t *testing.T) {
	m.succeeds(t, "root", `
		before=$(pgrep -x codex-node); test $(wc -w <<<"$before") = 2
		kill -9 $before; SECONDS=0
		until test $(pgrep -x codex-node | grep -cvxF "$before") = 2; do test $SECONDS -lt 60; sleep 0.2; done
		echo "both back after $SECONDS s"`)
	m.serving(t, "desk")
	m.serving(t, "server")
}

func (m *machine) logOut(t *testing.T) {
	pid := strings.TrimSpace(m.succeeds(t, "desk", "pgrep -u desk -x codex-node"))
	m.await(t, `test "$(loginctl show-user desk --property=State --value)" = lingering`)
	// Without lingering, logind would stop the user's services 10 s after the last logout.
	m.succeeds(t, "root", "sleep 15; kill -0 "+pid)
	m.serving(t, "desk")
}

func (m *machine) restartMachine(t *testing.T) {
	m.reboot(t)
	m.await(t, "test $(pgrep -cx codex-node) = 2")
	m.serving(t, "desk")
	m.serving(t, "server")
}

// managers says who manages each user's service.
var managers = map[string]string{"desk": "desk", "server": "root"}

func (m *machine) stop(t *testing.T) {
	for user, manager := range managers {
		host, thread := m.serving(t, user)
		terminal, err := host.OpenTerminal(t.Context(), thread, 200, 30)
		check(t, err)
		want := fmt.Sprintf("started[%s resume /home/%[1]s/%s/codex-home]", user, awkwardFolder)
		for screen, seen := bufio.NewReader(terminal), ""; !strings.Contains(seen, "started["); {
			more, err := screen.ReadString(']')
			seen += more
			if err != nil || strings.Contains(seen, "started[") {
				contains(t, seen, want)
				check(t, err)
			}
		}
		m.await(t, fmt.Sprintf("pgrep -u %[1]s -f %s; pgrep -u %[1]s -f %[3]s", user, terminalProcess, daemonProcess))
		m.fails(t, manager, "codex-node stop", "would end a running turn", thread)
		m.succeeds(t, manager, "codex-node stop --force; codex-node stop; pgrep -u "+user+" -f "+daemonProcess)
		m.fails(t, manager, "pgrep -u "+user+" -f "+terminalProcess)
		m.fails(t, manager, "codex-node status", "not running")
		m.succeeds(t, manager, "codex-node start", "The node is usable")
	}
}

func (m *machine) uninstall(t *testing.T) {
	m.succeeds(t, "desk", `
		codex-node uninstall; test -z "$(pgrep -u desk -x codex-node)"
		cd my*; codex-node install --codex-home codex-home --codex bin/codex`, "The node is usable")
	for user, manager := range managers {
		m.succeeds(t, manager, "codex-node uninstall --purge; test ! -e /home/"+user+"/.config/codex-node")
	}
	m.succeeds(t, "root", `test -z "$(pgrep -x codex-node; find /etc/systemd /home -name 'codex-node*')"; dpkg --purge codex-node`)
}
