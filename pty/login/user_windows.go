package login

import (
	"context"
	"log/slog"
	"path/filepath"

	"golang.org/x/sys/windows"

	"codex-node/pty/process"
)

// User is the account that this process runs as. Its methods are safe for concurrent use.
type User struct {
	service []string
	log     *slog.Logger
}

// NewUser takes the service's own variables. The caller must Close the User.
func NewUser(service []string, log *slog.Logger) *User {
	return &User{service: service, log: log}
}

// Prepare has nothing to do on Windows, where Env is always quick.
func (*User) Prepare() {}

// Close has nothing to release on Windows.
func (*User) Close() {}

// Env returns the service's variables, overlaid with those that the registry has now.
func (u *User) Env(context.Context) []string {
	fresh, err := registryEnv()
	if err != nil {
		u.log.Warn("could not read the user's environment; using the service's own", "error", err)
	}
	return overlay(u.service, fresh)
}

func registryEnv() ([]string, error) {
	var token windows.Token
	const access = windows.TOKEN_QUERY | windows.TOKEN_DUPLICATE | windows.TOKEN_IMPERSONATE
	if err := windows.OpenProcessToken(windows.CurrentProcess(), access, &token); err != nil {
		return nil, err
	}
	defer token.Close()
	return token.Environ(false)
}

// Shell returns the command that runs a script, with no environment yet. It is
// PowerShell, because cmd.exe reads the value of a variable as part of the command.
func (u *User) Shell(script string) process.Command {
	return process.Command{
		Path: filepath.Join(Get(u.service, "SystemRoot"), `System32\WindowsPowerShell\v1.0\powershell.exe`),
		Args: []string{"-NoProfile", "-NonInteractive", "-Command", script},
		Dir:  Get(u.service, "USERPROFILE"),
	}
}
