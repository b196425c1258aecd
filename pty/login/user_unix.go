//go:build unix

package login

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"codex-node/pty/process"
)

const (
	// maxWait is how long after a login began a caller still waits for it.
	maxWait = 3 * time.Second
	// loginTimeout lets a slow profile finish in the background, for later callers.
	loginTimeout = 30 * time.Second
	// maxAge is how old the variables may be before their use starts a login in the
	// background. That picks up changes in the files that a profile includes.
	maxAge = time.Minute
)

// User is the account that this process runs as. Its methods are safe for concurrent use.
//
// A profile can take a second to run, so the User keeps the variables of the latest
// login, and makes a caller wait for a new one only when a profile has changed.
type User struct {
	service     []string
	shell, home string
	log         *slog.Logger
	running     sync.WaitGroup

	mu     sync.Mutex
	env    []string
	latest *attempt
	closed bool
}

// attempt is one run of the login shell.
type attempt struct {
	began    time.Time
	profiles string // see profileVersions
	cancel   context.CancelFunc
	// awaited is closed when callers need no longer wait. It is nil for a login that
	// only renews old variables.
	awaited <-chan struct{}
}

// NewUser takes the service's own variables, which the shell starts with. It starts
// nothing yet. The caller must Close the User.
func NewUser(service []string, log *slog.Logger) *User {
	return &User{service: service, shell: shellOf(service), home: Get(service, "HOME"), log: log, env: service}
}

func shellOf(env []string) string {
	shell := cmp.Or(Get(env, "SHELL"), accountsShell())
	// An account that only runs services has a shell that refuses every command.
	if name := filepath.Base(shell); shell == "" || name == "nologin" || name == "false" {
		return "/bin/sh"
	}
	return shell
}

func accountsShell() string {
	const uidField, shellField = 2, 6
	accounts, _ := os.ReadFile("/etc/passwd") // without it there is still /bin/sh
	for account := range strings.Lines(string(accounts)) {
		fields := strings.Split(strings.TrimSpace(account), ":")
		if len(fields) > shellField && fields[uidField] == strconv.Itoa(os.Getuid()) {
			return fields[shellField]
		}
	}
	return ""
}

// Shell returns the command that runs a script in the user's shell, with no environment yet.
func (u *User) Shell(script string) process.Command {
	return process.Command{Path: u.shell, Args: []string{"-c", script}, Dir: u.home}
}

// Prepare logs in in the background, so that the first call of Env need not wait.
func (u *User) Prepare() { u.refresh() }

// Env returns the service's variables, overlaid with those of the latest login that
// succeeded. The caller must not change the slice.
func (u *User) Env(ctx context.Context) []string {
	if pending := u.refresh(); pending != nil {
		select {
		case <-pending:
		case <-ctx.Done():
		}
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.env
}

// refresh starts a login if one is due. It returns what to wait for, or nil.
func (u *User) refresh() <-chan struct{} {
	if u.home == "" { // so there is no profile
		return nil
	}
	profiles := profileVersions(u.home, u.service)

	u.mu.Lock()
	defer u.mu.Unlock()
	switch {
	case u.closed:
		return nil
	case u.latest == nil || u.latest.profiles != profiles:
		settled := u.start(profiles)
		u.latest.awaited = settled
	case time.Since(u.latest.began) > maxAge:
		u.start(profiles)
	}
	return u.latest.awaited
}

// start begins a login in place of any that is running. The channel is closed when
// that is over, or has taken maxWait. The caller holds u.mu.
func (u *User) start(profiles string) <-chan struct{} {
	if u.latest != nil {
		u.latest.cancel()
	}
	ctx, cancel := context.WithCancel(context.Background())
	current := &attempt{began: time.Now(), profiles: profiles, cancel: cancel}
	u.latest = current

	u.running.Go(func() {
		defer cancel()
		err := u.logIn(ctx, func(variables []string) {
			u.keep(current, variables)
			cancel()
		})
		if err != nil && ctx.Err() == nil {
			u.log.Warn("could not get the variables of a login shell", "shell", u.shell, "error", err)
		}
	})
	settled := make(chan struct{})
	u.running.Go(func() {
		defer close(settled)
		select {
		case <-ctx.Done():
		case <-time.After(maxWait):
			u.log.Warn("the login shell is slow or stuck; Codex starts without its new variables meanwhile", "shell", u.shell)
		}
	})
	return settled
}

// keep stores what a login found, unless a later one has begun.
func (u *User) keep(from *attempt, variables []string) {
	profiles := profileVersions(u.home, u.service) // fish may write to its own files as it starts
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.latest == from {
		from.profiles, u.env = profiles, overlay(u.service, variables)
	}
}

// Close ends a login that is running, and lets no other begin.
func (u *User) Close() {
	u.mu.Lock()
	u.closed = true
	if u.latest != nil {
		u.latest.cancel()
	}
	u.mu.Unlock()
	u.running.Wait()
}
