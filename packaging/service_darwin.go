package packaging

import (
	"context"
	"os"
	"os/user"
	"path/filepath"
)

const librarySystem = "darwin-launchd"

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

// Reachable says why the service manager cannot be used, if it cannot.
func (s Service) Reachable(ctx context.Context) error {
	_, err := runTool(ctx, "launchctl", "managername")
	return err
}

// register only makes room for the log, since launchd reads the folder at each login.
func (s Service) register(context.Context, string) error {
	logFile, err := s.logFile()
	if err != nil {
		return err
	}
	return os.MkdirAll(filepath.Dir(logFile), 0o700)
}

func (s Service) unregister(context.Context) error { return s.library().Uninstall() }

// loaded matters because launchctl fails to load a job twice, or to unload an absent one.
func (s Service) loaded(ctx context.Context) bool {
	_, err := runTool(ctx, "launchctl", "list", s.Name)
	return err == nil
}

// Start starts the service.
func (s Service) Start(ctx context.Context) error {
	if s.loaded(ctx) {
		return nil
	}
	return s.library().Start()
}

// Stop stops the service until the next login or Start.
func (s Service) Stop(ctx context.Context) error {
	if !s.loaded(ctx) {
		return nil
	}
	return s.library().Stop()
}
