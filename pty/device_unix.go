//go:build unix

package pty

import (
	"errors"
	"io"
	"os"
	"time"

	creack "github.com/creack/pty"
	"golang.org/x/sys/unix"

	"codex-node/pty/process"
)

// maxDrainBytes is more than any system buffers in a terminal, so output beyond
// it comes from something that outlived the program.
const maxDrainBytes = 1 << 20

type unixDevice struct {
	*process.Group
	*os.File // the master side
	drained  int
}

func startDevice(command process.Command, size Size) (device, error) {
	blocking, slave, err := creack.Open()
	if err != nil {
		return nil, err
	}
	defer slave.Close()
	master, err := pollable(blocking)
	if err != nil {
		return nil, err
	}
	d := &unixDevice{File: master}
	d.resize(size)

	cmd := command.Cmd()
	cmd.SysProcAttr.Setctty = true
	cmd.Stdin, cmd.Stdout, cmd.Stderr = slave, slave, slave
	d.Group, err = process.Start(cmd)
	if err != nil {
		master.Close()
		return nil, err
	}
	go func() {
		d.Wait()
		// A deadline in the past wakes Read, which then takes what is left without waiting.
		_ = master.SetReadDeadline(time.Unix(1, 0)) // fails only once closed
	}()
	return d, nil
}

// pollable swaps a blocking file for one whose reads Close and deadlines can interrupt.
func pollable(file *os.File) (*os.File, error) {
	defer file.Close()
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), file.Name()), nil
}

func (d *unixDevice) Read(buf []byte) (int, error) {
	n, err := d.File.Read(buf)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	// The program has exited, so all it wrote can be had without waiting.
	d.control(func(fd int) { n, _ = unix.Read(fd, buf) })
	if n <= 0 || d.drained > maxDrainBytes {
		return 0, io.EOF
	}
	d.drained += n
	return n, nil
}

func (d *unixDevice) resize(size Size) {
	d.control(func(fd int) {
		// This fails only on a terminal that has been hung up.
		_ = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: uint16(size.Cols), Row: uint16(size.Rows)})
	})
}

func (d *unixDevice) end() { d.End(process.HangUpGrace) }

// control runs use on the master's descriptor, unless that is closed.
func (d *unixDevice) control(use func(fd int)) {
	if raw, err := d.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { use(int(fd)) })
	}
}
