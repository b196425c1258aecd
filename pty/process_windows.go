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
)

// consoleProcess is a program on a pseudo-console.
type consoleProcess struct {
	*job
	// These are copies of the console's pipes. Its own are shut as soon as it
	// closes, which would lose the program's last output.
	input, output *os.File
	// readEdges counts the starts and ends of reads, so it is odd during one.
	readEdges atomic.Int64
	closed    atomic.Bool

	mu      sync.Mutex
	console *conpty.ConPty // nil once hung up
}

func startProcess(command Command, size Size) (process, error) {
	command, err := command.pastShims()
	if err != nil {
		return nil, err
	}
	console, err := conpty.New(size.Cols, size.Rows, 0)
	if err != nil {
		return nil, err
	}
	p := &consoleProcess{console: console}
	if err := p.spawn(command); err != nil {
		p.Close()
		return nil, err
	}
	// The output ends only when the console closes, however long the program has been gone.
	go func() {
		p.wait()
		p.hangUp()
		p.releaseReader()
	}()
	return p, nil
}

func (p *consoleProcess) spawn(command Command) (err error) {
	if p.input, err = duplicate(p.console.InPipeWriteFd()); err != nil {
		return err
	}
	if p.output, err = duplicate(p.console.OutPipeReadFd()); err != nil {
		return err
	}
	pid, raw, err := p.console.Spawn(command.Path, append([]string{command.Path}, command.Args...), &syscall.ProcAttr{
		Dir: command.Dir, Env: command.Env, Sys: &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED},
	})
	if err != nil {
		return err
	}
	handle := windows.Handle(raw)
	defer windows.CloseHandle(handle) //nolint:errcheck // the handle is known to be open
	if p.job, err = adopt(pid); err != nil {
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

func (p *consoleProcess) Read(buf []byte) (int, error) {
	p.readEdges.Add(1)
	defer p.readEdges.Add(1)
	return p.output.Read(buf)
}

// releaseReader ends a read that gets nothing from a closed console. The pipe's
// other end is inheritable, so some unrelated process may be keeping it open.
func (p *consoleProcess) releaseReader() {
	for !p.closed.Load() {
		before := p.readEdges.Load()
		time.Sleep(hangUpGrace)
		if before%2 == 1 && p.readEdges.Load() == before {
			p.output.Close()
			return
		}
	}
}

func (p *consoleProcess) Write(buf []byte) (int, error) { return p.input.Write(buf) }

func (p *consoleProcess) resize(size Size) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.console != nil {
		_ = p.console.Resize(size.Cols, size.Rows) // fails only if the console's host has died
	}
}

// hangUp closes the console, which tells all that is attached to it to exit. It
// can block until the last output has been read.
func (p *consoleProcess) hangUp() {
	p.mu.Lock()
	console := p.console
	p.console = nil
	p.mu.Unlock()
	if console != nil {
		console.Close()
	}
}

func (p *consoleProcess) end() {
	go p.hangUp() // not awaited: nobody may be reading, and Close releases it
	p.endAfter(hangUpGrace)
}

// Close shuts our pipes first, so that the console has no reader to wait for.
func (p *consoleProcess) Close() error {
	p.closed.Store(true)
	err := errors.Join(p.input.Close(), p.output.Close())
	p.hangUp()
	return err
}
