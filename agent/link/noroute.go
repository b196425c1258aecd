package link

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"
)

// ExplainNoRoute adds the likely cause to a dial's "no route to host" on macOS,
// where that is also the answer to a program that may not use the local network.
func ExplainNoRoute(err error) error { return explainNoRoute(err, runtime.GOOS) }

func explainNoRoute(err error, system string) error {
	if system != "darwin" || !errors.Is(err, syscall.EHOSTUNREACH) {
		return err
	}
	return fmt.Errorf("%w; macOS says that until codex-node, or the terminal app that runs it, "+
		"is allowed in System Settings > Privacy & Security > Local Network", err)
}
