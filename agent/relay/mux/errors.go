package mux

import (
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/yamux"
)

// The ways in which a link fails by itself.
var (
	ErrCut       = errors.New("the link between node and relay was cut")
	ErrStalled   = fmt.Errorf("the link between node and relay made no progress for %s", stallTimeout)
	ErrViolation = errors.New("the peer broke the link protocol")
)

func violation(sent string) error { return fmt.Errorf("%w: it sent %s", ErrViolation, sent) }

// linkError names the errors that mean the connection went away or silent.
func linkError(err error) error {
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF),
		errors.Is(err, yamux.ErrSessionShutdown), errors.Is(err, yamux.ErrStreamClosed):
		return ErrCut
	case errors.Is(err, yamux.ErrTimeout), errors.Is(err, yamux.ErrConnectionWriteTimeout):
		return ErrStalled
	default:
		return err
	}
}
