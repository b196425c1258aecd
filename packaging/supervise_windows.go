package packaging

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/windows"
)

// maxLogBytes is the size past which a start sets the log aside, in place of the one before.
const maxLogBytes = 8 << 20

// Supervise runs the named service's command, with its environment and its log,
// and starts it again whenever it ends. It returns when the task is ended.
func Supervise(ctx context.Context, name string) error {
	service := Service{Name: name}
	installed, err := service.Read()
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if installed.Unreadable != nil {
		return installed.Unreadable
	}
	lock, err := service.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	logFile, err := service.file(".log")
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := onParentExit(stop); err != nil {
		return err
	}
	if _, err := lock.TryLockContext(ctx, lockPollInterval); err != nil {
		return err
	}
	for {
		if err := runLogged(ctx, installed.Definition, logFile); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(restartSeconds * time.Second):
		}
	}
}

// onParentExit is needed because ending a task ends only its first process, the
// console host. The goroutine is not awaited: it lasts as long as the program.
func onParentExit(notify func()) error {
	parent, err := os.FindProcess(os.Getppid())
	if err != nil {
		return fmt.Errorf("watching the task's console host: %w", err)
	}
	go func() {
		_, _ = parent.Wait() // however it ended, it is gone
		notify()
	}()
	return nil
}

func runLogged(ctx context.Context, d Definition, logFile string) error {
	if info, err := os.Stat(logFile); err == nil && info.Size() > maxLogBytes {
		_ = os.Rename(logFile, logFile+".1") // fails while someone reads it; the next start tries again
	}
	log, err := os.OpenFile(logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()

	cmd := exec.CommandContext(ctx, d.Program, d.Args...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &windows.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	cmd.Env = os.Environ()
	for name, value := range d.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if err := cmd.Run(); ctx.Err() == nil {
		fmt.Fprintf(log, "%s ended (%v); starting it again\n", d.Program, err)
	}
	return nil
}
