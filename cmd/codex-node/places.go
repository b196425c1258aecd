package main

import (
	"github.com/spf13/cobra"

	"codex-node/packaging/account"
	"codex-node/packaging/instance"
)

// addPlaceFlags adds the flags that say where things are. Every verb has them.
func addPlaceFlags(root *cobra.Command) *instance.Named {
	named, flags := &instance.Named{}, root.PersistentFlags()
	flags.StringVar(&named.CodexHome, "codex-home", "", "Codex's home `folder` (default $CODEX_HOME, else ~/.codex)")
	flags.StringVar(&named.Codex, "codex", "", "the codex `program` (default: found on PATH)")
	flags.StringVar(&named.StateDir, "state-dir", "", "the `folder` for identity and pairing (default $CODEX_NODE_STATE_DIR, else codex-node in the user's config folder)")
	return named
}

// rerunAsServiceUser is for root, when the places are those of a system service.
// It runs the command line again as that service's user, and then does not return.
// For anyone else it does nothing.
func rerunAsServiceUser(places instance.Places) error {
	service := places.Service
	if service == nil || service.User == "" || !account.IsRoot() {
		return nil
	}
	user, err := account.Lookup(service.User)
	if err != nil {
		return err
	}
	if user.UID == 0 {
		return nil
	}
	return user.Rerun()
}
