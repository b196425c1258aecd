package packaging

import (
	"context"
	"os"
	"os/user"
	"path/filepath"
)

func parseDefinition(text string) (Definition, error) { return parseLaunchdPlist(text) }

// inLibrary names a file under ~/Library. Like launchd, it goes by the account and not by $HOME.
func inLibrary(folder, name string) (string, error) {
	me, err := user.Current()
	if err != nil {
		return "", err
	}
	return filepath.Join(me.HomeDir, "Library", folder, name), nil
}

func (s Service) path() (string, error)    { return inLibrary("LaunchAgents", s.Name+".plist") }
func (s Service) logFile() (string, error) { return inLibrary("Logs", s.Name+".log") }

func (s Service) render(d Definition) (string, error) {
	logFile, err := s.logFile()
	return launchdPlist(s.Name, logFile, d), err
}

// Logs returns the command that shows the service's log.
func (s Service) Logs() string { return "tail ~/Library/Logs/" + s.Name + ".log" }

func (s Service) agent() launchAgent { return launchAgent{label: s.Name, uid: os.Getuid()} }

// Reachable says why the service manager cannot be used, if it cannot.
func (s Service) Reachable(ctx context.Context) error { return s.agent().checkDomain(ctx) }

// register need not name the file, since launchd reads its folder at each login.
func (s Service) register(ctx context.Context, _ string) error {
	logFile, err := s.logFile()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(logFile), 0o700); err != nil {
		return err
	}
	return s.agent().enable(ctx)
}

func (s Service) unregister(context.Context) error {
	path, err := s.path()
	if err != nil {
		return err
	}
	return os.Remove(path)
}

// Running reports whether launchd is running the service, or may start it again.
func (s Service) Running(ctx context.Context) bool {
	state, err := s.agent().state(ctx)
	return err == nil && state != jobAbsent
}

// Start starts the service.
func (s Service) Start(ctx context.Context) error {
	path, err := s.path()
	if err != nil {
		return err
	}
	return s.agent().start(ctx, path)
}

// Stop stops the service until the next login or Start.
func (s Service) Stop(ctx context.Context) error { return s.agent().stop(ctx) }
