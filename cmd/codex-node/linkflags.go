package main

import (
	"errors"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"codex-node/agent/config"
	"codex-node/agent/state"
	"codex-node/nodecmd"
	"codex-node/nodecmd/assistant"
)

// addLinkFlags adds the flags that `run` and `install` share: how to reach the Gateway,
// and what to offer it. The function that it returns tells which were given.
func addLinkFlags(cmd *cobra.Command) func() (config.Choices, error) {
	f := cmd.Flags()
	f.SortFlags = false
	var (
		pair        = f.String("pair", "", "pair with a setup `code` or join URL from 'openclaw devices join-code'")
		ifNeeded    = f.String("pair-if-needed", "", "like --pair, but a saved pairing goes before this `code`")
		host        = f.String("host", "127.0.0.1", "the Gateway's `name` or IP address")
		port        = f.Int("port", 18789, "the Gateway's `port`")
		tls         = f.Bool("tls", false, "connect with TLS")
		noTLS       = f.Bool("no-tls", false, "connect without TLS")
		fingerprint = f.String("tls-fingerprint", "", "trust only the certificate with this `SHA256`")
		contextPath = f.String("context-path", "", "the `path` under which a proxy serves the Gateway")
		relay       = f.String("relay", "", "connect through the relay at this `address`")
		plaintext   = f.Bool("allow-plaintext", false, "allow ws:// to a name that is not known to be private")
		displayName = f.String("display-name", "", "this computer's `name` in the sidebar (default: its host name)")
		commands    = f.StringSlice("commands", nil, "declare exactly these `commands`")
		all         = f.Bool("all-commands", false, "also declare new terminals, uploads and Chat continuation")
		readOnly    = f.Bool("read-only", false, "declare nothing that starts a process or writes a file")
		keep        = f.Duration("keep-detached", state.DefaultKeepDetached, "how long a terminal waits to be opened again")
		notify      = f.String("notify", "", "run this shell `command` when a thread waits, finishes or fails; '' removes it")
		notifyAfter = f.Duration("notify-after", state.DefaultNotifyAfter, "tell only of a wait that has lasted, or a turn that ran, this long")
		level       = f.String("assistant", "off", "the `level` of what the Gateway's assistant may use: off, events, read or control")
		daemon      = f.Bool("daemon", true, "connect to Codex's daemon to learn of waits and to reply; --daemon=false never does")
	)
	_ = cmd.RegisterFlagCompletionFunc("assistant", cobra.FixedCompletions(assistant.LevelNames(), cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("commands", cobra.FixedCompletions(nodecmd.Names(), cobra.ShellCompDirectiveNoFileComp))

	return func() (config.Choices, error) {
		c := config.Choices{
			Pair:           given(f, "pair", pair),
			Host:           given(f, "host", host),
			Port:           given(f, "port", port),
			TLS:            given(f, "tls", tls),
			Fingerprint:    given(f, "tls-fingerprint", fingerprint),
			ContextPath:    given(f, "context-path", contextPath),
			Relay:          given(f, "relay", relay),
			AllowPlaintext: given(f, "allow-plaintext", plaintext),
			DisplayName:    given(f, "display-name", displayName),
			Commands:       given(f, "commands", commands),
			AllCommands:    given(f, "all-commands", all),
			ReadOnly:       given(f, "read-only", readOnly),
			KeepDetached:   given(f, "keep-detached", keep),
			Notify:         given(f, "notify", notify),
			NotifyAfter:    given(f, "notify-after", notifyAfter),
			Assistant:      given(f, "assistant", level),
			Daemon:         given(f, "daemon", daemon),
		}
		switch {
		case *noTLS && *tls:
			return c, errors.New("give --tls or --no-tls, not both")
		case *noTLS:
			c.TLS = new(false)
		}
		pairFlag := "--pair"
		if f.Changed("pair-if-needed") {
			if c.Pair != nil {
				return c, errors.New("give --pair or --pair-if-needed, not both")
			}
			pairFlag = "--pair-if-needed"
			c.Pair, c.PairIfNeeded = ifNeeded, true
		}
		if c.Pair != nil && strings.TrimSpace(*c.Pair) == "" {
			return c, errors.New(pairFlag + " is empty; give it a setup code or a join URL")
		}
		c.PlaintextThisRun = config.PlaintextFrom(os.Getenv)
		cmd.PrintErr(assistantWarning(*level, *readOnly))
		return c, nil
	}
}

// assistantWarning says who gains access at the level given to --assistant.
func assistantWarning(name string, readOnly bool) string {
	var level assistant.Level
	if level.UnmarshalText([]byte(name)) != nil {
		return "" // package config reports the mistake
	}
	if readOnly {
		level = min(level, assistant.Read)
	}
	return level.Warning()
}

// given returns value if the flag was on the command line, and otherwise nil.
func given[T any](flags *pflag.FlagSet, name string, value *T) *T {
	if !flags.Changed(name) {
		return nil
	}
	return value
}

// noArguments is cobra.NoArgs without the echo: a stray argument here is likely a setup code.
func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		if _, err := strconv.ParseBool(args[0]); err == nil {
			return errors.New(cmd.Name() + " takes no arguments; join a switch to its value, as in --daemon=false")
		}
		return errors.New(cmd.Name() + " takes no arguments; give a setup code or join URL with --pair")
	}
	return nil
}
