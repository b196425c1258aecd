package packaging

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"codex-node/pty/process"
)

// Supervise runs the named service's command, with its environment and its log,
// and starts it again whenever it ends. It returns when the task is ended.
func Supervise(ctx context.Context, name string) error {
	service := Service{Name: name}
	path, err := service.logFile()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	output, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer output.Close()
	log := slog.New(slog.NewTextHandler(rotating(output, path), nil))
	err = service.supervise(ctx, output, log)
	if err != nil {
		log.Error("the supervisor gave up", "error", err) // nobody sees a task's standard error
	}
	return err
}

func (s Service) supervise(ctx context.Context, output *os.File, log *slog.Logger) error {
	installed, err := s.Read()
	if err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	if installed.Unreadable != nil {
		return installed.Unreadable
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if err := onParentExit(stop); err != nil {
		return err
	}
	lock, err := s.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return fmt.Errorf("locking %s: %w", lock.Path(), err)
	}

	command := process.Command{Path: installed.Program, Args: installed.Args, Env: os.Environ()}
	for name, value := range installed.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	for {
		// The command runs in a job object, which Windows ends with this process even
		// if we are killed. So a free lock always means that the command has stopped.
		exit, err := process.Run(ctx, command, nil, output, output)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			log.Error("the program cannot be started; trying again", "program", command.Path, "error", err)
		default:
			log.Warn("the program ended; starting it again", "program", command.Path, "status", exit.Code)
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
