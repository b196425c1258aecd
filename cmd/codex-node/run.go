package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"codex-node/agent"
	"codex-node/agent/control"
	"codex-node/agent/state"
	"codex-node/nodecmd"
)

func newRunCommand(where *places) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the node in the foreground",
		Long: `Connect to a Gateway and serve this computer's Codex threads until interrupted.

The flags are saved, so the next run needs none. To pair without a setup code,
set OPENCLAW_GATEWAY_TOKEN or OPENCLAW_GATEWAY_PASSWORD once; it is not saved.`,
		Example: `  codex-node run --pair https://gateway.example/j/CODE
  OPENCLAW_GATEWAY_TOKEN=... codex-node run --host gateway.example --port 443 --tls
  codex-node run --read-only`,
		Args: noArguments,
	}
	chosen := addLinkFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		choices, err := chosen()
		if err != nil {
			return err
		}
		if err := where.followService(); err != nil {
			return err
		}
		return where.runNode(cmd.Context(), choices, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)), nil)
	}
	return cmd
}

// runNode serves until ctx ends. onChange, which may be nil, follows the link's status.
func (p *places) runNode(ctx context.Context, choices agent.Choices, log *slog.Logger, onChange func(agent.Status)) error {
	folder, err := p.openState()
	if err != nil {
		return err
	}
	defer folder.Close()
	secrets, err := agent.Configure(ctx, folder, choices, agent.SecretsFrom(os.Getenv))
	if err != nil {
		return err
	}
	options, err := p.nodeOptions(folder, log)
	if err != nil {
		return err
	}
	node := nodecmd.New(options)
	defer node.Close()
	log.Info("starting", "version", currentVersion(), "node", folder.Identity.NodeID,
		"codexHome", options.CodexHome, "commands", strings.Join(node.Commands(), ","))
	link := agent.New(folder, node, agent.Options{
		Secrets: secrets, Version: currentVersion(), Log: log, OnChange: onChange, AfterInvoke: keepMemorySmall(),
	})

	var local sync.WaitGroup
	defer local.Wait()
	if listener, err := control.Listen(folder.Path); err != nil {
		log.Warn("status and attach will not work", "error", err)
	} else {
		local.Go(func() { control.Server{Status: link.Status, Node: node}.Serve(ctx, listener) })
	}
	link.Run(ctx)
	return nil
}

func (p *places) openState() (*state.Folder, error) {
	dir, err := p.stateDir()
	if err != nil {
		return nil, err
	}
	if err := p.checkOwner(); err != nil {
		return nil, err
	}
	if err := refuseOthersFolder(dir); err != nil {
		return nil, err
	}
	return state.Open(dir)
}

func (p *places) nodeOptions(folder *state.Folder, log *slog.Logger) (nodecmd.Options, error) {
	settings := folder.Settings
	options := nodecmd.Options{
		Env: os.Environ(), UploadDir: filepath.Join(folder.Path, uploadsFolder), KeepDetached: settings.KeepDetached(), Log: log,
		Surface: nodecmd.Surface{Names: settings.Commands, All: settings.AllCommands, ReadOnly: settings.ReadOnly},
	}
	var noCodex, badHome, badSQLiteHome error
	if options.Codex, noCodex = p.codex(); noCodex != nil && !settings.ReadOnly {
		log.Warn("threads can be read, but no terminal is offered", "error", noCodex)
	}
	options.CodexHome, badHome = p.codexHome()
	// Codex would take a relative one from each terminal's own folder.
	if dir := strings.TrimSpace(os.Getenv("CODEX_SQLITE_HOME")); dir != "" {
		options.SQLiteHome, badSQLiteHome = filepath.Abs(dir)
	}
	return options, errors.Join(badHome, badSQLiteHome)
}
