package packaging

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"time"
	"unicode/utf16"

	"github.com/gofrs/flock"
	"golang.org/x/sys/windows/registry"
)

func parseDefinition(text string) (Definition, error) { return parseScheduledTask(text) }

// file names one of the service's files in %LocalAppData%\codex-node.
func (s Service) file(extension string) (string, error) {
	local, err := os.UserCacheDir()
	return filepath.Join(local, "codex-node", s.Name+extension), err
}

// path is our copy of the task, which the supervisor reads.
func (s Service) path() (string, error) { return s.file(".xml") }

func (s Service) logFile() (string, error) { return s.file(".log") }

// lock is held by the supervisor. Unlike the output of schtasks, it means the
// same in every language.
func (s Service) lock() (*flock.Flock, error) {
	path, err := s.file(".lock")
	return flock.New(path), err
}

func (s Service) render(d Definition) (string, error) {
	if expanded, _ := registry.ExpandString(d.Program); expanded != d.Program {
		return "", fmt.Errorf("a Scheduled Task would read %s as %s; move the program to another folder", d.Program, expanded)
	}
	me, err := user.Current()
	if err != nil {
		return "", err
	}
	return scheduledTask(s.Name, me.Uid, d)
}

// Logs returns the command that shows the service's log.
func (s Service) Logs() string {
	return `Get-Content -Tail 50 $env:LocalAppData\codex-node\` + s.Name + ".log"
}

// Reachable says why the service manager cannot be used, if it cannot.
func (Service) Reachable(context.Context) error {
	_, err := exec.LookPath("schtasks")
	return err
}

// schtasks acts on this user's task. All users of a computer share one list of task names.
func (s Service) schtasks(ctx context.Context, verb string, args ...string) error {
	me, err := user.Current()
	if err != nil {
		return err
	}
	task := s.Name + "-" + filepath.Base(me.Username) // without the domain
	_, err = runTool(ctx, "schtasks", append([]string{verb, "/TN", task}, args...)...)
	return err
}

func (s Service) register(ctx context.Context, path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	// schtasks reads anything but UTF-16 in the local code page.
	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+string(text))))
	if err != nil {
		return err
	}
	widePath := path + ".utf16"
	defer os.Remove(widePath)
	if err := os.WriteFile(widePath, wide, 0o600); err != nil {
		return err
	}
	return s.schtasks(ctx, "/Create", "/XML", widePath, "/F")
}

func (s Service) unregister(ctx context.Context) error {
	if err := s.schtasks(ctx, "/Delete", "/F"); err != nil {
		// The failure does not matter if someone has deleted the task already.
		if stillThere := s.schtasks(ctx, "/Query") == nil; stillThere {
			return err
		}
	}
	path, err := s.path()
	if err != nil {
		return err
	}
	return os.Remove(path)
}

// Running reports whether the task's supervisor is running.
func (s Service) Running(context.Context) bool {
	lock, err := s.lock()
	if err != nil {
		return false
	}
	defer lock.Close()
	free, err := lock.TryLock()
	return err == nil && !free
}

// Start starts the service.
func (s Service) Start(ctx context.Context) error {
	if s.Running(ctx) {
		return nil
	}
	return s.schtasks(ctx, "/Run")
}

// Stop stops the service until the next logon or Start.
func (s Service) Stop(ctx context.Context) error {
	if !s.Running(ctx) {
		return nil
	}
	if err := s.schtasks(ctx, "/End"); err != nil {
		return err
	}
	lock, err := s.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	ctx, cancel := context.WithTimeout(ctx, stopSeconds*time.Second)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return fmt.Errorf("waiting for the service to stop: %w", err)
	}
	return nil
}
