package packaging

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/kardianos/service"
)

// HasSystemServices says whether Service.System may be set.
const HasSystemServices = true

func parseDefinition(text string) (Definition, error) { return parseSystemdUnit(text) }

func (s Service) render(d Definition) (string, error) { return systemdUnit(d), nil }

func (s Service) unit() string { return s.Name + ".service" }

func (s Service) path() (string, error) {
	if s.System {
		return filepath.Join("/etc/systemd/system", s.unit()), nil
	}
	const userUnits = ".config/systemd/user"
	if s.Home != "" {
		return filepath.Join(s.Home, userUnits, s.unit()), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, userUnits, s.unit()), err
}

// logFile is empty, since the journal keeps and trims the log.
func (Service) logFile() (string, error) { return "", nil }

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
	if err := s.systemctl(ctx, "show", "--property=Version"); err != nil {
		if s.System {
			return fmt.Errorf("systemd does not answer (%w)", err)
		}
		return fmt.Errorf("your systemd user manager does not answer (%w); "+
			"log in directly rather than through su or sudo, or install with sudo and --system --user NAME", err)
	}
	return nil
}

// systemctl runs one verb. kardianos/service has calls for these, but it discards
// what systemctl prints, and so can only report a failure as "exit status 1".
func (s Service) systemctl(ctx context.Context, verb string, args ...string) error {
	scope := "--user"
	if s.System {
		scope = "--system"
	}
	_, err := runTool(ctx, "systemctl", append([]string{verb, scope}, args...)...)
	return err
}

func (s Service) register(ctx context.Context, _ string) error {
	if err := s.systemctl(ctx, "enable", s.unit()); err != nil {
		return err
	}
	return s.systemctl(ctx, "daemon-reload")
}

func (s Service) unregister(ctx context.Context) error {
	if err := s.systemctl(ctx, "disable", s.unit()); err != nil {
		return err
	}
	path, err := s.path()
	if err != nil {
		return err
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	return s.systemctl(ctx, "daemon-reload")
}

// Running reports whether systemd is running the service, or is about to start it again.
func (s Service) Running(context.Context) bool {
	// The system is named, because the library's own detection would fall back to
	// init systems that cannot run a user's service.
	systems := service.AvailableSystems()
	i := slices.IndexFunc(systems, func(system service.System) bool { return system.String() == "linux-systemd" })
	config := &service.Config{Name: s.Name, Option: service.KeyValue{"UserService": !s.System}}
	unit, _ := systems[i].New(nil, config) // this constructor cannot fail
	status, err := unit.Status()
	return err == nil && status == service.StatusRunning
}

// Start starts the service.
func (s Service) Start(ctx context.Context) error {
	return s.systemctl(ctx, "start", s.unit())
}

// Stop stops the service until the next boot or Start.
func (s Service) Stop(ctx context.Context) error {
	err := s.systemctl(ctx, "stop", s.unit())
	if err != nil && !s.Running(ctx) {
		return nil // systemd will not stop a unit that it could not load
	}
	return err
}

// Restart stops and starts the service.
func (s Service) Restart(ctx context.Context) error {
	return s.systemctl(ctx, "restart", s.unit())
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
