// Package request holds what every command shares: reading params, the limit
// on requests, and the errors that may be shown to the Gateway.
package request

import (
	"errors"
	"fmt"
)

// The codes that a failed command reports.
const (
	CodeInvalid     = "INVALID_REQUEST"
	CodeUnavailable = "UNAVAILABLE"
)

// Error is a failure whose Message is fit to leave the machine. Any other error
// from a command reaches the Gateway as a fixed text.
type Error struct {
	Code    string
	Message string
	// Cause may hold paths and driver messages, so it goes to the local log only.
	Cause error
}

func (e *Error) Error() string {
	if e.Cause == nil {
		return e.Message
	}
	return e.Message + ": " + e.Cause.Error()
}

func (e *Error) Unwrap() error { return e.Cause }

// Invalid blames the request.
func Invalid(format string, args ...any) error {
	return &Error{Code: CodeInvalid, Message: fmt.Sprintf(format, args...)}
}

// Unavailable blames this machine. The cause may be nil.
func Unavailable(message string, cause error) error {
	return &Error{Code: CodeUnavailable, Message: message, Cause: cause}
}

// Public returns what may be said of any error outside this machine.
func Public(err error) *Error {
	if public, ok := errors.AsType[*Error](err); ok {
		return public
	}
	return &Error{Code: CodeUnavailable, Message: "the command failed; the node's log has the cause", Cause: err}
}
