package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// stageVariable tells each copy of the program which part it plays in Isolate.
const stageVariable = "CODEX_NODE_ISOLATION"

// Isolate calls work in a copy of this program that has network and process
// namespaces of its own, and returns the exit status to end with. There,
// loopback is the only network, and the kernel ends every process when work
// returns or this program is killed. prepare runs first, with the real network.
func Isolate(prepare func() error, work func() int) (int, error) {
	switch os.Getenv(stageVariable) {
	case "work":
		return work(), nil
	case "init":
		return actAsInit()
	}
	if err := prepare(); err != nil {
		return 1, err
	}
	return enterNamespaces()
}

func again(stage string) *exec.Cmd {
	return &exec.Cmd{
		Path: "/proc/self/exe", Args: os.Args, Env: append(os.Environ(), stageVariable+"="+stage),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
}

func enterNamespaces() (int, error) {
	runtime.LockOSThread() // Pdeathsig follows the thread, not the process
	defer runtime.UnlockOSThread()

	cmd := again("init")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWNS,
		Pdeathsig:  unix.SIGKILL,
	}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN}
	}
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return max(exit.ExitCode(), 1), nil
	}
	if err != nil {
		return 1, fmt.Errorf("making namespaces, which takes root or unprivileged user namespaces: %w", err)
	}
	return 0, nil
}

// actAsInit is process 1. It is apart from the work because it must reap every
// orphan, which would take exit statuses away from os/exec.
func actAsInit() (int, error) {
	runtime.LockOSThread() // capabilities are per thread
	defer runtime.UnlockOSThread()

	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return 1, fmt.Errorf("making mounts private: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return 1, fmt.Errorf("mounting /proc: %w", err)
	}
	if err := raiseLoopback(); err != nil {
		return 1, fmt.Errorf("bringing up loopback: %w", err)
	}
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return 1, fmt.Errorf("dropping capabilities: %w", err)
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // Ctrl-C is for the work to act on
	cmd := again("work")
	if err := cmd.Start(); err != nil {
		return 1, err
	}
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return 1, err
		}
		if pid == cmd.Process.Pid {
			if !status.Exited() {
				return 1, fmt.Errorf("ended by signal: %v", status.Signal())
			}
			return status.ExitStatus(), nil
		}
	}
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	request, err := unix.NewIfreq("lo")
	if err == nil {
		request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
		err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
	}
	return errors.Join(err, unix.Close(socket))
}
