package pty

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/charmbracelet/x/conpty"
	"golang.org/x/sys/windows"

	"codex-node/pty/process"
)

// consoleDevice is a program on a pseudo-console.
type consoleDevice struct {
	*process.Group
	// These are copies of the console's pipes. Its own are shut as soon as it
	// closes, which would lose the program's last output.
	input, output *os.File
	// readEvents counts the starts and ends of reads, so it is odd during one.
	readEvents atomic.Int64
	closed     atomic.Bool

	mu      sync.Mutex
	console *conpty.ConPty // nil once hung up
}

func startDevice(command process.Command, size Size) (device, error) {
	command, err := command.ResolveShims()
	if err != nil {
		return nil, err
	}
	console, err := conpty.New(size.Cols, size.Rows, 0)
	if err != nil {
		return nil, err
	}
	d := &consoleDevice{console: console}
	if err := d.spawn(command); err != nil {
		d.Close()
		return nil, err
	}
	// The output ends only when the console closes, however long the program has been gone.
	go func() {
		d.Wait()
		d.hangUp()
		d.releaseReader()
	}()
	return d, nil
}

func (d *consoleDevice) spawn(command process.Command) (err error) {
	d.input, err = duplicate(d.console.InPipeWriteFd())
	if err != nil {
		return err
	}
	d.output, err = duplicate(d.console.OutPipeReadFd())
	if err != nil {
		return err
	}
	pid, raw, err := d.console.Spawn(command.Path, append([]string{command.Path}, command.Args...), &syscall.ProcAttr{
		Dir: command.Dir, Env: command.Env, Sys: &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED},
	})
	if err != nil {
		return err
	}
	handle := windows.Handle(raw)
	defer windows.CloseHandle(handle) //nolint:errcheck // the handle is known to be open
	d.Group, err = process.Adopt(pid)
	if err != nil {
		return errors.Join(err, windows.TerminateProcess(handle, 1))
	}
	return nil
}

func duplicate(pipe uintptr) (*os.File, error) {
	var copied windows.Handle
	self := windows.CurrentProcess()
	if err := windows.DuplicateHandle(self, windows.Handle(pipe), self, &copied, 0, false, windows.DUPLICATE_SAME_ACCESS); err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(copied), "console"), nil
}

func (d *consoleDevice) Read(buf []byte) (int, error) {
	d.readEvents.Add(1)
	defer d.readEvents.Add(1)
	return d.output.Read(buf)
}

// releaseReader ends a read that gets nothing from a closed console. The pipe's
// other end is inheritable, so some unrelated process may be keeping it open.
func (d *consoleDevice) releaseReader() {
	for !d.closed.Load() {
		before := d.readEvents.Load()
		time.Sleep(process.HangUpGrace)
		if before%2 == 1 && d.readEvents.Load() == before {
			d.output.Close()
			return
		}
	}
}

func (d *consoleDevice) Write(buf []byte) (int, error) { return d.input.Write(buf) }

func (d *consoleDevice) resize(size Size) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.console != nil {
		_ = d.console.Resize(size.Cols, size.Rows) // fails only if the console's host has died
	}
}

// hangUp closes the console, which tells all that is attached to it to exit. It
// can block until the last output has been read.
func (d *consoleDevice) hangUp() {
	d.mu.Lock()
	console := d.console
	d.console = nil
	d.mu.Unlock()
	if console != nil {
		console.Close()
	}
}

func (d *consoleDevice) end() {
	go d.hangUp() // not awaited: nobody may be reading, and Close releases it
	d.End(process.HangUpGrace)
}

// Close shuts our pipes first, so that the console has no reader to wait for.
func (d *consoleDevice) Close() error {
	d.closed.Store(true)
	err := errors.Join(d.input.Close(), d.output.Close())
	d.hangUp()
	return err
}
