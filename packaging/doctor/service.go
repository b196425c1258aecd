package doctor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"codex-node/agent"
	"codex-node/agent/control"
	"codex-node/agent/privacy"
	"codex-node/packaging"
	"codex-node/packaging/instance"
)

func (d *Doctor) checkShell() {
	if !d.asService {
		return
	}
	ofShell, ofService := os.Getenv("CODEX_HOME"), d.installed.Flag("--codex-home")
	if !instance.Agrees(ofShell, ofService) {
		d.warn("shell", "to serve this shell's home instead, run: "+d.command("install"), "CODEX_HOME is %s here, but the service reads %s", ofShell, ofService)
	}
}

func (d *Doctor) checkService(ctx context.Context) {
	installed, reinstall := d.installed, "run: "+d.command("install")
	switch {
	case installed == nil:
		d.warn("service", reinstall, "not installed, so the node runs only while codex-node run does")
		return
	case installed.Unreadable != nil:
		d.fail("service", reinstall+" --force", "%v", installed.Unreadable)
		return
	case !instance.IsProgram(installed.Program):
		d.fail("service", reinstall, "%s starts %s, which is gone", installed.Path, installed.Program)
	default:
		d.pass("service", "%s starts %s", installed.Path, installed.Program)
	}
	if dir := installed.Env["CODEX_SQLITE_HOME"]; dir != "" {
		if _, err := os.Stat(dir); err != nil {
			d.fail("service", "set CODEX_SQLITE_HOME to the right folder, or to nothing, and "+reinstall, "its CODEX_SQLITE_HOME is stale: %v", err)
		}
	}
	if !installed.OutlivesLogout(ctx) {
		d.warn("service", "run: "+packaging.LingerCommand(), "it stops at logout and does not start at boot")
	}
}

func (d *Doctor) checkNode(ctx context.Context, stateDir string) {
	status, err := control.Status(ctx, stateDir)
	restart := "run: " + d.command("restart")
	switch {
	case errors.Is(err, control.ErrNotRunning) && d.installed == nil:
		return // the service check has said it all
	case errors.Is(err, control.ErrNotRunning):
		d.fail("node", packaging.Node.StartAdvice(d.installed), "not running")
		return
	case err != nil:
		d.fail("node", restart, "%v", err)
		return
	case status.State != agent.Ready:
		d.fail("node", cmp.Or(status.Fix, "mend what the gateway check found, if anything; the node keeps trying"), "%s", instance.DescribeLink(status))
	case status.Fix != "":
		d.warn("node", status.Fix, "usable, but not known to be approved for %s", strings.Join(status.Unconfirmed, ", "))
	default:
		d.pass("node", "%s", instance.DescribeLink(status))
	}
	for _, permission := range status.Permissions {
		if permission.Answer == privacy.Allowed {
			d.pass("privacy", "%s: %s", permission.Name, permission.Answer)
		} else {
			d.warn("privacy", permission.Fix(), "%s: %s", permission.Name, permission.Answer)
		}
	}
	if status.Version != d.version {
		d.warn("node", "run: "+d.command("install"), "version %s is running, but this is %s", status.Version, d.version)
	}
}
