//go:build unix

package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func shell(script string) Command {
	return Command{Path: "/bin/sh", Args: []string{"-c", script}, Env: os.Environ()}
}

func TestRunPassesStreamsAndStatus(t *testing.T) {
	var stdout, stderr bytes.Buffer
	exit, err := Run(t.Context(), shell("cat; echo warning >&2; exit 4"), strings.NewReader("prompt"), &stdout, &stderr)
	if err != nil || exit.Code != 4 || stdout.String() != "prompt" || stderr.String() != "warning\n" {
		t.Errorf("got %+v, %v, %q, %q", exit, err, &stdout, &stderr)
	}
}

func TestCancellingRunEndsTheProgramsChildren(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	output, stdout := io.Pipe()
	done := make(chan error)
	go func() {
		_, err := Run(ctx, shell("sleep 600 & echo $!; wait"), nil, stdout, io.Discard)
		done <- err
	}()
	var child int
	if _, err := fmt.Fscanln(output, &child); err != nil {
		t.Fatal(err)
	}
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if !isZombie(child) && unix.Kill(child, 0) == nil {
		t.Error("the child is still running")
	}
}
