package packaging

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"time"
)

// ErrNoDesktop means that the user is not logged in at the Mac's screen. Their
// launchd agents then neither run nor can be started.
var ErrNoDesktop = errors.New("you are not logged in at this Mac's desktop, where the service runs")

// The exit statuses of launchctl that are answers rather than failures.
const (
	launchctlNoProcess   = 3   // bootout of a job that has gone already
	launchctlInProgress  = 36  // bootout of a job that is still stopping
	launchctlNoDomain    = 112 // the user has no session at all
	launchctlNoService   = 113
	launchctlWrongDomain = 125 // the user has no desktop session, as over SSH
)

// unloadTimeout outlasts launchd's own wait, after which it kills the process.
const unloadTimeout = (stopSeconds + 5) * time.Second

// launchAgent drives launchd for one job of a user's desktop session. It is built
// for every system, so that its tests run without a Mac.
type launchAgent struct {
	label string
	uid   int
}

// jobState is what launchd has of a job.
type jobState int

const (
	jobAbsent jobState = iota
	jobWithoutProcess
	jobRunning
)

func (a launchAgent) domain() string { return fmt.Sprintf("gui/%d", a.uid) }
func (a launchAgent) target() string { return a.domain() + "/" + a.label }

func exitedWith(err error, statuses ...int) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && slices.Contains(statuses, exit.ExitCode())
}

func (a launchAgent) checkDomain(ctx context.Context) error {
	_, err := runTool(ctx, "launchctl", "print", a.domain())
	if exitedWith(err, launchctlNoDomain, launchctlWrongDomain) {
		return fmt.Errorf("%w; log in there or through Screen Sharing, and run this again, over SSH if you like. "+
			"For a Mac that nobody sits at, turn on automatic login in System Settings > Users & Groups", ErrNoDesktop)
	}
	return err
}

func (a launchAgent) state(ctx context.Context) (jobState, error) {
	description, err := runTool(ctx, "launchctl", "print", a.target())
	if exitedWith(err, launchctlNoService, launchctlNoDomain, launchctlWrongDomain) {
		return jobAbsent, nil
	}
	if err != nil {
		return jobAbsent, err
	}
	if regexp.MustCompile(`(?m)^\s*pid = \d+$`).MatchString(description) {
		return jobRunning, nil
	}
	return jobWithoutProcess, nil
}

// enable undoes "launchctl disable", which outlasts the job's file.
func (a launchAgent) enable(ctx context.Context) error {
	_, err := runTool(ctx, "launchctl", "enable", a.target())
	return err
}

// start leaves a running job alone. One without a process is loaded afresh, because
// launchd keeps the definition that it first read, and may have given up on that.
func (a launchAgent) start(ctx context.Context, plist string) error {
	state, err := a.state(ctx)
	if err != nil || state == jobRunning {
		return err
	}
	if err := a.stop(ctx); err != nil {
		return err
	}
	if _, err := runTool(ctx, "launchctl", "bootstrap", a.domain(), plist); err != nil {
		// launchd gives "Input/output error" for nearly every cause. This is the usual one.
		return fmt.Errorf("%w; check that codex-node is allowed in System Settings > General > Login Items", err)
	}
	return nil
}

// stop returns once the job is gone. bootout may return sooner, and until then
// launchd refuses to load the job again.
func (a launchAgent) stop(ctx context.Context) error {
	state, err := a.state(ctx)
	if err != nil || state == jobAbsent {
		return err
	}
	_, err = runTool(ctx, "launchctl", "bootout", a.target())
	if err != nil && !exitedWith(err, launchctlInProgress, launchctlNoProcess, launchctlNoService) {
		return err
	}
	timeout := time.After(unloadTimeout)
	for {
		state, err := a.state(ctx)
		if err != nil || state == jobAbsent {
			return err
		}
		select {
		case <-time.After(pollInterval):
		case <-timeout:
			return fmt.Errorf("launchd has not unloaded %s after %s; try again", a.target(), unloadTimeout)
		}
	}
}
