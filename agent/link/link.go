// Package link carries whole Gateway messages. It knows how to reach a Gateway
// and nothing of what is said there.
package link

import (
	"fmt"
	"time"
)

// MaxMessageBytes is the Gateway's own limit on one message.
const MaxMessageBytes = 25 << 20

// Conn is one connection to a Gateway, direct or through a relay.
type Conn interface {
	// Read returns the next whole message, which the caller may keep. Only one
	// goroutine reads. A close sent by the Gateway is a *CloseError.
	Read() ([]byte, error)
	// Write sends one message and keeps none of its bytes. Calls may overlap:
	// small messages and those of terminals go ahead of waiting large ones.
	// After an error the connection is closed.
	Write(Message) error
	// LastHeard is when any byte last arrived, so that a large message on a
	// slow link does not pass for silence.
	LastHeard() time.Time
	// Close ends the connection at once and fails pending calls.
	Close() error
}

// Message is one JSON frame.
type Message struct {
	// Parts are sent joined, which saves copying a large page into its envelope.
	Parts [][]byte
	// Terminal is the invoke id of the terminal that the message belongs to, if
	// any. One terminal's messages arrive in the order they were written.
	Terminal string
	// Last marks the final message of that terminal.
	Last bool
}

// Size is the length of the joined parts.
func (m Message) Size() int {
	size := 0
	for _, part := range m.Parts {
		size += len(part)
	}
	return size
}

// CloseError is a WebSocket close frame from the Gateway.
type CloseError struct {
	Code   int
	Reason string
}

func (e *CloseError) Error() string {
	return fmt.Sprintf("the Gateway closed the connection (%d %q)", e.Code, e.Reason)
}

// SetupError is a failure to connect that a quick retry cannot mend, such as a
// wrong pin or a redirect to a login page. Its text names the fix.
type SetupError struct{ Err error }

func (e *SetupError) Error() string { return e.Err.Error() }
func (e *SetupError) Unwrap() error { return e.Err }
