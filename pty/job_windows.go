package pty

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	sweepInterval = 20 * time.Millisecond
	// killPatience gives up on a process that is stuck in a driver.
	killPatience = 2 * time.Second
	// maxJobMembers is how many of a job's processes are looked at, far more than a Codex starts.
	maxJobMembers = 1024
)

// Neither os/exec nor conpty keeps the thread handle that ResumeThread would need.
var ntResumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// job is a program with all that it starts, Windows' nearest thing to a session.
// The job ends with the node, even if the node is killed.
type job struct {
	exited chan struct{}
	exit   Exit
	ending sync.Once

	mu     sync.Mutex
	handle windows.Handle // 0 once ended
}

// adopt puts a suspended process into a new job before it can start anything,
// and lets it run. After an error the caller kills the process.
func adopt(pid int) (*job, error) {
	const access = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_SUSPEND_RESUME |
		windows.PROCESS_QUERY_LIMITED_INFORMATION | windows.SYNCHRONIZE
	process, err := windows.OpenProcess(access, false, uint32(pid))
	if err != nil {
		return nil, err
	}
	j := &job{exited: make(chan struct{})}
	if err := j.enclose(process); err != nil {
		return nil, errors.Join(fmt.Errorf("making a job object: %w", err), windows.CloseHandle(process))
	}
	go func() {
		defer close(j.exited)
		defer windows.CloseHandle(process) //nolint:errcheck // the handle is known to be open
		var code uint32
		// Neither call can fail on a handle with these rights.
		_, _ = windows.WaitForSingleObject(process, windows.INFINITE)
		_ = windows.GetExitCodeProcess(process, &code)
		j.exit = Exit{Code: int(code)}
	}()
	return j, nil
}

func (j *job) enclose(process windows.Handle) (err error) {
	if j.handle, err = windows.CreateJobObject(nil, nil); err != nil {
		return err
	}
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	var pin runtime.Pinner // the call takes the address as a plain number
	pin.Pin(limits)
	defer pin.Unpin()
	// A daemon asks to break away, as it would ask for a session of its own elsewhere.
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	_, err = windows.SetInformationJobObject(j.handle, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits)))
	if err == nil {
		err = windows.AssignProcessToJobObject(j.handle, process)
	}
	if err == nil {
		if status, _, _ := ntResumeProcess.Call(uintptr(process)); status != 0 {
			err = windows.NTStatus(status)
		}
	}
	if err != nil {
		return errors.Join(err, windows.CloseHandle(j.handle))
	}
	return nil
}

func (j *job) wait() Exit {
	<-j.exited
	return j.exit
}

func (j *job) owns(pid int) bool { return slices.Contains(j.members(), uintptr(pid)) }

func (j *job) members() []uintptr {
	list := new(struct { // JOBOBJECT_BASIC_PROCESS_ID_LIST
		assigned, listed uint32
		pids             [maxJobMembers]uintptr
	})
	var pin runtime.Pinner // as in enclose
	pin.Pin(list)
	defer pin.Unpin()
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.handle != 0 {
		// The only failure, a list that is too short, still fills it.
		_ = windows.QueryInformationJobObject(j.handle, windows.JobObjectBasicProcessIdList,
			uintptr(unsafe.Pointer(list)), uint32(unsafe.Sizeof(*list)), nil)
	}
	return list.pids[:list.listed]
}

// endAfter gives the job's processes some time to exit, and kills those that remain.
func (j *job) endAfter(grace time.Duration) {
	j.ending.Do(func() {
		j.awaitEmpty(grace)
		_ = windows.TerminateJobObject(j.handle, 1) // closing the handle is a second try
		j.awaitEmpty(killPatience)
		j.mu.Lock()
		defer j.mu.Unlock()
		_ = windows.CloseHandle(j.handle)
		j.handle = 0
	})
}

func (j *job) awaitEmpty(patience time.Duration) {
	for started := time.Now(); len(j.members()) > 0 && time.Since(started) < patience; {
		time.Sleep(sweepInterval)
	}
}

// RunPiped runs a program with no terminal. When it exits or ctx ends, all else
// in its job is ended too.
func RunPiped(ctx context.Context, command Command, stdin io.Reader, stdout, stderr io.Writer) (Exit, error) {
	command, err := command.pastShims()
	if err != nil {
		return Exit{}, err
	}
	cmd := exec.Command(command.Path, command.Args...)
	cmd.Env, cmd.Dir = command.Env, command.Dir
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
	cmd.SysProcAttr = &windows.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW}
	cmd.WaitDelay = hangUpGrace // something that left the job may keep the pipes open
	if err := cmd.Start(); err != nil {
		return Exit{}, err
	}
	defer cmd.Wait() //nolint:errcheck // it only finishes the copying; the job has the status
	j, err := adopt(cmd.Process.Pid)
	if err != nil {
		return Exit{}, errors.Join(err, cmd.Process.Kill())
	}
	select {
	case <-j.exited:
	case <-ctx.Done():
		err = ctx.Err()
	}
	j.endAfter(0) // with no console, there is no way to ask politely
	return j.wait(), err
}
