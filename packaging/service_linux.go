package packaging

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// HasSystemServices says whether Service.System may be set.
const HasSystemServices = true

const librarySystem = "linux-systemd"

func parseDefinition(text string) (Definition, error) { return parseSystemdUnit(text) }

func (s Service) render(d Definition) (string, error) { return systemdUnit(d), nil }

func (s Service) unit() string { return s.Name + ".service" }

func (s Service) path() (string, error) {
	if s.System {
		return filepath.Join("/etc/systemd/system", s.unit()), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".config/systemd/user", s.unit()), err
}

// Logs returns the command that shows the service's log.
func (s Service) Logs() string {
	if s.System {
		return "sudo journalctl -u " + s.Name
	}
	return "journalctl --user -u " + s.Name
}

// Reachable says why the service manager cannot be used, if it cannot.
func (s Service) Reachable(ctx context.Context) error {
	if _, err := exec.LookPath("systemctl"); err != nil {
		return errors.New("this computer has no systemd; have its own service manager start the command that --dry-run prints")
	}
	if _, err := runTool(ctx, "systemctl", s.scope(), "show", "--property=Version"); err != nil {
		if s.System {
			return fmt.Errorf("systemd does not answer (%w)", err)
		}
		return fmt.Errorf("your systemd user manager does not answer (%w); "+
			"log in directly rather than through su or sudo, or install with sudo and --system --user NAME", err)
	}
	return nil
}

func (s Service) scope() string {
	if s.System {
		return "--system"
	}
	return "--user"
}

// explain gets the reason for a failed call of the library, which discards what
// systemctl says, by asking systemctl for the same thing.
func (s Service) explain(ctx context.Context, err error, verb string) error {
	if err == nil {
		return nil
	}
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		if _, reason := runTool(ctx, "systemctl", s.scope(), verb, s.unit()); reason != nil {
			return reason
		}
	}
	return fmt.Errorf("systemctl %s: %w", verb, err)
}

func (s Service) register(ctx context.Context, path, text string) error {
	if err := s.library(text).Install(); err != nil {
		return s.explain(ctx, err, "enable")
	}
	// Under root's umask the service's own user might be unable to read it back.
	return os.Chmod(path, 0o644)
}

func (s Service) unregister(ctx context.Context) error {
	return s.explain(ctx, s.library("").Uninstall(), "disable")
}

// Start starts the service.
func (s Service) Start(ctx context.Context) error {
	return s.explain(ctx, s.library("").Start(), "start")
}

// Stop stops the service until the next boot or Start.
func (s Service) Stop(ctx context.Context) error {
	err := s.explain(ctx, s.library("").Stop(), "stop")
	if err != nil && !s.Running(ctx) {
		return nil // systemd will not stop a unit that it could not load
	}
	return err
}

// Restart stops and starts the service.
func (s Service) Restart(ctx context.Context) error {
	return s.explain(ctx, s.library("").Restart(), "restart")
}

// OutlivesLogout reports whether the service starts at boot and survives logout
// as far as this system allows.
func (s Service) OutlivesLogout(ctx context.Context) bool {
	if s.System {
		return true
	}
	linger, _ := runTool(ctx, "loginctl", "show-user", strconv.Itoa(os.Getuid()), "--property=Linger")
	return linger == "Linger=yes"
}

// OutliveLogout turns on lingering for the user, which may take root.
func (s Service) OutliveLogout(ctx context.Context) error {
	if s.OutlivesLogout(ctx) {
		return nil
	}
	_, err := runTool(ctx, "loginctl", "--no-ask-password", "enable-linger", strconv.Itoa(os.Getuid()))
	return err
}
