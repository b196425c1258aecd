package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"codex-node/agent"
	"codex-node/agent/control"
	"codex-node/agent/state"
	"codex-node/nodecmd/upload"
	"codex-node/packaging"
)

const (
	// startPatience covers a service manager's start, one restart and a connection.
	startPatience = 15 * time.Second
	startPoll     = 50 * time.Millisecond
)

// nodeInstaller is what the service verbs need to know about the node.
type nodeInstaller struct {
	where  *places
	chosen func() (agent.Choices, error)

	// These are set by define.
	choices  agent.Choices
	saved    state.Saved
	settings state.Settings // as they will be
	stateDir string
	warnings []string
}

func newServiceCommands(where *places) []*cobra.Command {
	n := &nodeInstaller{where: where}
	install, others := serviceVerbs{
		name: nodeService, noun: "node", kept: "the pairing",
		define: n.define, prepare: n.prepare, busy: terminalsInUse, report: n.report, purge: n.purge,
	}.commands()
	install.Short = "Pair with a Gateway, and keep the node running as a service"
	install.Long = `Pair in the foreground, showing each approval that is needed, then install and
start a service that runs as you: a systemd unit, a launchd agent or a Scheduled Task.

The service gets the Codex home, codex and PATH of this shell. Running install
again keeps the pairing, and whatever you do not name anew.`
	install.Example = `  codex-node install --pair CODE
  OPENCLAW_GATEWAY_TOKEN=... codex-node install --host gateway.example --port 443 --tls
  sudo codex-node install --system --user NAME --codex "$(command -v codex)" --pair CODE
  codex-node install --dry-run`
	install.Args = noArguments
	n.chosen = addLinkFlags(install)
	return append(others, install, newSuperviseCommand())
}

func (n *nodeInstaller) define(cmd *cobra.Command, earlier packaging.Definition) (d packaging.Definition, err error) {
	if n.choices, err = n.chosen(); err != nil {
		return d, err
	}
	if err := n.where.inherit(earlier); err != nil {
		return d, err
	}
	home, homeErr := n.where.codexHome()
	n.stateDir, err = n.where.stateDir()
	if err := cmp.Or(homeErr, err); err != nil {
		return d, err
	}
	if err := cmp.Or(refuseOthersFolder(home), refuseOthersFolder(n.stateDir)); err != nil {
		return d, err
	}
	// Anyone may preview another user's service. A real install meets the refusal again when it pairs.
	if n.saved, err = state.Read(n.stateDir); err != nil && !errors.Is(err, fs.ErrPermission) {
		return d, err
	}
	if n.settings, err = n.choices.Preview(n.saved.Settings); err != nil {
		return d, err
	}
	if _, err := os.ReadDir(home); err != nil {
		n.warnings = append(n.warnings, fmt.Sprintf("no threads can be listed yet (%v); run Codex once, or install again with --codex-home", err))
	}

	d.Description = "Codex threads for the OpenClaw Gateway"
	d.Args = []string{"run", "--codex-home", home, "--state-dir", n.stateDir}
	if d.Env, err = n.serviceEnvironment(earlier); err != nil {
		return d, err
	}
	codex, path, err := n.locateCodex(earlier, cmd.Flags().Changed("user"))
	if d.Env["PATH"] = path; codex != "" {
		d.Args = append(d.Args, "--codex", codex)
		n.where.codexFlag = codex // so that pairing declares what the service will
	}
	return d, err
}

func (n *nodeInstaller) prepare(cmd *cobra.Command, pause func() error) error {
	for _, warning := range n.warnings {
		warn(cmd, "%s", warning)
	}
	if n.alreadyServing(cmd.Context()) {
		return nil
	}
	if err := pause(); err != nil {
		return err
	}
	return n.pair(cmd)
}

// alreadyServing reports whether the service runs just as this install would leave it.
func (n *nodeInstaller) alreadyServing(ctx context.Context) bool {
	installed := n.where.installedService()
	if installed == nil || n.choices.Pair != nil || !sameSettings(n.settings, n.saved.Settings) {
		return false
	}
	secrets, credentials := agent.SecretsFrom(os.Getenv), n.saved.Credentials()
	if secrets.AccessClientID != "" && (secrets.AccessClientID != credentials.AccessClientID || secrets.AccessClientSecret != credentials.AccessClientSecret) {
		return false
	}
	status, err := control.Status(ctx, n.stateDir)
	return err == nil && status.State == agent.Ready && status.Version == currentVersion() && installed.Running(ctx)
}

func sameSettings(a, b state.Settings) bool {
	first, errFirst := json.Marshal(a)
	second, errSecond := json.Marshal(b)
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}

func terminalsInUse(ctx context.Context, running packaging.Definition) error {
	if status, err := control.Status(ctx, running.Flag("--state-dir")); err == nil && len(status.Terminals) > 0 {
		return fmt.Errorf("that would end its open terminals (%d)", len(status.Terminals))
	}
	return nil
}

// report fails if the service does not come up. Only install, which promises
// rows in the sidebar, also fails over a node that runs but is not usable.
func (n *nodeInstaller) report(cmd *cobra.Command, running packaging.Definition) error {
	// A definition written by hand may leave the folder to its default.
	dir, err := (&places{stateDirFlag: cmp.Or(running.Flag("--state-dir"), n.where.stateDirFlag)}).stateDir()
	if err != nil {
		return err
	}
	status, err := awaitFirstNews(cmd.Context(), dir)
	if err != nil {
		logs := packaging.Service{Name: nodeService, System: running.User != ""}.Logs()
		return fmt.Errorf("the service was started, but %w; run codex-node doctor, or read its log: %s", err, logs)
	}
	out := cmd.OutOrStdout()
	if status.State == agent.Ready {
		fmt.Fprintf(out, "The node is usable: its threads are in the sidebar of %s.\n", status.Gateway)
	} else {
		fmt.Fprintf(out, "The node is running but not usable yet: %s.\n", safeLine(describeLink(status)))
	}
	if status.Fix != "" {
		fmt.Fprintln(out, "Next:", safeLine(status.Fix))
	}
	if status.State != agent.Ready && cmd.Name() == "install" {
		return exitStatus(1)
	}
	return nil
}

// awaitFirstNews waits until a starting node has heard from the Gateway, or failed to.
func awaitFirstNews(ctx context.Context, stateDir string) (agent.Status, error) {
	for deadline := time.Now().Add(startPatience); ; {
		status, err := control.Status(ctx, stateDir)
		if err == nil && (status.State != agent.Connecting || status.LastError != "") || time.Now().After(deadline) {
			return status, err
		}
		select {
		case <-time.After(startPoll):
		case <-ctx.Done():
			return status, errors.New("the wait for it was interrupted")
		}
	}
}

func (n *nodeInstaller) purge(removed packaging.Definition) error {
	if err := n.where.inherit(removed); err != nil {
		return err
	}
	dir, err := n.where.stateDir()
	if err != nil {
		return err
	}
	if err := state.Purge(dir); err != nil {
		return err
	}
	control.Remove(dir)
	err = upload.Purge(filepath.Join(dir, uploadsFolder))
	_ = os.Remove(dir) // it stays if it holds anything else, such as a relay's certificate
	return err
}
