package daemon

import (
	"os"

	"codex-node/store"
)

// HasSocket guesses, without connecting, whether a daemon runs. One that was killed
// leaves its socket behind.
func HasSocket(home *store.Home) bool {
	_, err := os.Stat(home.Path(socketFile))
	return err == nil
}
