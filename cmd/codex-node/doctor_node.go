package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/agent"
	"codex-node/agent/control"
	"codex-node/agent/link"
	"codex-node/agent/state"
)

// gatewayPatience bounds the dial and the Gateway's first word together.
const gatewayPatience = 10 * time.Second

func (e *examination) checkService(ctx context.Context) {
	installed, reinstall := e.installed, "run: "+nodeCommand(e.installed, "install")
	switch {
	case installed == nil:
		e.doubt("service", reinstall, "not installed, so the node runs only while codex-node run does")
		return
	case installed.Unreadable != nil:
		e.fail("service", reinstall+" --force", "%v", installed.Unreadable)
		return
	case !isProgram(installed.Program):
		e.fail("service", reinstall, "%s starts %s, which is gone", installed.Path, installed.Program)
	default:
		e.pass("service", "%s starts %s", installed.Path, installed.Program)
	}
	if dir := installed.Env["CODEX_SQLITE_HOME"]; dir != "" {
		if _, err := os.Stat(dir); err != nil {
			e.fail("service", "set CODEX_SQLITE_HOME to the right folder, or to nothing, and "+reinstall, "its CODEX_SQLITE_HOME is stale: %v", err)
		}
	}
	if !installed.OutlivesLogout(ctx) {
		e.doubt("service", "run: "+lingerCommand(), "it stops at logout and does not start at boot")
	}
}

// checkState reports whether the state folder could be read.
func (e *examination) checkState(dir string) bool {
	var err error
	if e.saved, err = state.Read(dir); err != nil {
		if file, ok := errors.AsType[*state.FileError](err); ok {
			e.fail("state", file.Fix, "%s %s", file.Path, file.Problem)
		} else {
			e.fail("state", "give that folder and its files to "+userName(os.Geteuid()), "%v", err)
		}
		return false
	}
	sound := true
	for _, name := range state.Files() {
		path := filepath.Join(dir, name)
		// On Windows the mode says nothing; files take the rights of their folder.
		if info, err := os.Stat(path); err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&^fs.FileMode(0o700) != 0 {
			e.fail("state", "run: chmod 600 "+shellWord(path), "%s is open to other users (mode %o)", path, info.Mode().Perm())
			sound = false
		}
	}
	if info, err := os.Stat(dir); err == nil && runtime.GOOS != "windows" && info.Mode().Perm()&0o002 != 0 {
		e.fail("state", "run: chmod 700 "+shellWord(dir), "other users can replace the files in %s (mode %o)", dir, info.Mode().Perm())
	} else if sound {
		e.pass("state", "%s", dir)
	}
	if e.saved.Credentials().DeviceToken == "" {
		e.fail("pairing", "get a code with `openclaw devices join-code`, then run: "+nodeCommand(e.installed, "install")+" --pair CODE", "not paired")
	} else {
		e.pass("pairing", "node %s", e.saved.Identity.NodeID)
	}
	return true
}

func shellWord(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func (e *examination) checkGateway(ctx context.Context) {
	settings := e.saved.Settings
	if settings.Gateway == "" && settings.Relay == "" {
		return // none has been chosen, which the pairing check has said
	}
	address := settings.Address()
	if err := hearGateway(ctx, &e.saved); err != nil {
		fix := "start the Gateway, or give its address: " + nodeCommand(e.installed, "install") + " --host HOST --port PORT"
		if _, lasting := errors.AsType[*link.SetupError](err); lasting {
			fix = "follow that advice; a changed flag goes to " + nodeCommand(e.installed, "install")
		} else if settings.Relay != "" {
			fix = "check that the relay and its Gateway are running, and that its port is open"
		}
		e.fail("gateway", fix, "%s: %v", address, err)
		return
	}
	e.pass("gateway", "%s answers", address)
	switch {
	case settings.Relay != "" || settings.Fingerprint != "":
		e.pass("tls", "the certificate matches its pin")
	case strings.HasPrefix(address, "wss:"):
		e.pass("tls", "the certificate is trusted by this system")
	default:
		e.pass("tls", "none, so the link is only as private as its network")
	}
}

// hearGateway waits for the challenge with which a Gateway opens, and hangs up.
// Answering it would take the link away from a running node.
func hearGateway(ctx context.Context, saved *state.Saved) error {
	ctx, cancel := context.WithTimeoutCause(ctx, gatewayPatience, errors.New("no answer in "+gatewayPatience.String()))
	defer cancel()
	conn, err := agent.Dial(ctx, saved)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	message, err := conn.Read()
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	var frame struct {
		Type string `json:"type"`
	}
	if json.Unmarshal(message, &frame) != nil || frame.Type != "event" {
		return errors.New("what answers there is not a Gateway")
	}
	return nil
}

func (e *examination) checkNode(ctx context.Context, stateDir string) {
	status, err := control.Status(ctx, stateDir)
	restart := "run: " + nodeCommand(e.installed, "restart")
	switch {
	case errors.Is(err, control.ErrNotRunning) && e.installed == nil:
		return // the service check has said it all
	case errors.Is(err, control.ErrNotRunning):
		e.fail("node", startFix(e.installed), "not running")
		return
	case err != nil:
		e.fail("node", restart, "%v", err)
		return
	case status.State != agent.Ready:
		e.fail("node", cmp.Or(status.Fix, "mend what the gateway check found, if anything; the node keeps trying"), "%s", describeLink(status))
	case status.Fix != "":
		e.doubt("node", status.Fix, "usable, but not known to be approved for %s", strings.Join(status.Unconfirmed, ", "))
	default:
		e.pass("node", "%s", describeLink(status))
	}
	if status.Version != currentVersion() {
		e.doubt("node", "run: "+nodeCommand(e.installed, "install"), "version %s is running, but this is %s", status.Version, currentVersion())
	}
}
