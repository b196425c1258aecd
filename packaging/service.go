package packaging

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"codex-node/packaging/account"
)

// ErrNotInstalled is Find's routine answer on a computer without the service.
var ErrNotInstalled = errors.New("not installed as a service")

// Service is one named service, installed or not. Start, Stop and Restart
// succeed whatever state an installed service is in.
type Service struct {
	Name string
	// System marks a service of the whole computer, which only root manages.
	// Only Linux has one.
	System bool
	// Home is the home folder in which to look for another user's service, on
	// Linux. It is empty for our own.
	Home string
}

// Installed is a service and the definition that it has on disk.
type Installed struct {
	Service
	Definition
	// Path and Text are the definition's file and its content.
	Path, Text string
	// Unreadable says why Definition is empty, if it is.
	Unreadable error
}

// Foreign reports whether someone else wrote the definition, or broke it.
func (i *Installed) Foreign() bool {
	return i.Unreadable != nil || !strings.Contains(i.Text, formatMark)
}

// Find returns the user's own service, or else the system's. It passes over a
// system service that runs for someone else, unless root asks.
func (r Role) Find() (*Installed, error) {
	installed, err := Service{Name: r.Name}.Read()
	if !errors.Is(err, ErrNotInstalled) || !HasSystemServices {
		return installed, err
	}
	installed, err = Service{Name: r.Name, System: true}.Read()
	if err != nil {
		return nil, err
	}
	if !account.IsRoot() && installed.User != account.CurrentName() {
		return nil, ErrNotInstalled
	}
	return installed, nil
}

// Read returns the installed definition, or ErrNotInstalled.
func (s Service) Read() (*Installed, error) {
	path, err := s.path()
	if err != nil {
		return nil, ErrNotInstalled // an account without a home folder has no services
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNotInstalled
	}
	if err != nil {
		return nil, fmt.Errorf("reading the service definition: %w", err)
	}
	installed := &Installed{Service: s, Path: path, Text: string(text)}
	if d, err := parseDefinition(installed.Text); err != nil {
		installed.Unreadable = fmt.Errorf("%s cannot be understood: %w", path, err)
	} else {
		installed.Definition = d
	}
	return installed, nil
}

// Render returns the text that Install would write. It changes nothing.
func (s Service) Render(d Definition) (string, error) {
	if err := d.validate(); err != nil {
		return "", err
	}
	return s.render(d)
}

// Install writes the definition and has the service start at boot or logon; it
// does not start it now. After a failure the earlier definition is back in place.
func (s Service) Install(ctx context.Context, d Definition) error {
	text, err := s.Render(d)
	if err != nil {
		return err
	}
	path, err := s.path()
	if err != nil {
		return err
	}
	backup := path + ".old"
	err = os.Rename(path, backup)
	replacing := err == nil
	if !replacing && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("replacing the service definition: %w", err)
	}
	err = writeDefinition(path, text)
	if err == nil {
		err = s.register(ctx, path)
	}
	if err != nil {
		_ = os.Remove(path) // it may never have been written
		if replacing {
			err = errors.Join(err, os.Rename(backup, path))
		}
		return fmt.Errorf("installing the service: %w", err)
	}
	if replacing {
		return os.Remove(backup)
	}
	return nil
}

// writeDefinition sets the mode whatever the umask is. The user of a system service
// must be able to read what root wrote, and launchd ignores a file that the group may write.
func writeDefinition(path, text string) error {
	const mode = 0o644
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}

// Uninstall stops the service and removes its definition.
func (s Service) Uninstall(ctx context.Context) error {
	if err := s.Stop(ctx); err != nil {
		return err
	}
	return s.unregister(ctx)
}

// runTool runs one of the system's service tools. Its error has the tool's own words.
func runTool(ctx context.Context, name string, args ...string) (string, error) {
	combined, err := exec.CommandContext(ctx, name, args...).CombinedOutput()
	output := strings.TrimSpace(string(combined))
	if err == nil {
		return output, nil
	}
	command := name + " " + strings.Join(args, " ")
	if output == "" {
		return "", fmt.Errorf("%s: %w", command, err)
	}
	return output, fmt.Errorf("%s: %s (%w)", command, strings.Join(strings.Fields(output), " "), err)
}

// LingerCommand is how the user does what OutliveLogout was not allowed to.
func LingerCommand() string { return "sudo loginctl enable-linger " + account.CurrentName() }
