//go:build unix

package packaging

import (
	"context"
	"errors"
)

// Supervise has work to do only on Windows.
func Supervise(context.Context, string) error {
	return errors.New("only a Windows Scheduled Task needs a supervisor")
}
