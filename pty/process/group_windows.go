package process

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

// maxJobMembers is how many of a job's processes are looked at, far more than a Codex starts.
const maxJobMembers = 1024

// Neither os/exec nor conpty keeps the thread handle that ResumeThread would need.
var ntResumeProcess = windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess")

// Group is a job object: a program with all that it starts.
// The job ends with the node, even if the node is killed.
type Group struct {
	exited chan struct{}
	exit   Exit
	ending sync.Once

	mu     sync.Mutex
	handle windows.Handle // 0 once ended
}

// Adopt puts a suspended process into a new job before it can start anything,
// and lets it run. After an error the caller kills the process.
func Adopt(pid int) (*Group, error) {
	const access = windows.PROCESS_SET_QUOTA | windows.PROCESS_TERMINATE | windows.PROCESS_SUSPEND_RESUME |
		windows.PROCESS_QUERY_LIMITED_INFORMATION | windows.SYNCHRONIZE
	process, err := windows.OpenProcess(access, false, uint32(pid))
	if err != nil {
		return nil, err
	}
	g := &Group{exited: make(chan struct{})}
	if err := g.createJob(process); err != nil {
		return nil, errors.Join(fmt.Errorf("making a job object: %w", err), windows.CloseHandle(process))
	}
	go func() {
		defer close(g.exited)
		defer windows.CloseHandle(process) //nolint:errcheck // the handle is known to be open
		var code uint32
		// Neither call can fail on a handle with these rights.
		_, _ = windows.WaitForSingleObject(process, windows.INFINITE)
		_ = windows.GetExitCodeProcess(process, &code)
		g.exit = Exit{Code: int(code)}
	}()
	return g, nil
}

func (g *Group) createJob(process windows.Handle) (err error) {
	g.handle, err = windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	limits := new(windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION)
	var pin runtime.Pinner // the call takes the address as a plain number
	pin.Pin(limits)
	defer pin.Unpin()
	// A daemon asks to break away, as it would ask for a session of its own elsewhere.
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	_, err = windows.SetInformationJobObject(g.handle, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits)))
	if err == nil {
		err = windows.AssignProcessToJobObject(g.handle, process)
	}
	if err == nil {
		if status, _, _ := ntResumeProcess.Call(uintptr(process)); status != 0 {
			err = windows.NTStatus(status)
		}
	}
	if err != nil {
		return errors.Join(err, windows.CloseHandle(g.handle))
	}
	return nil
}

// Owns reports whether a process belongs to the group.
func (g *Group) Owns(pid int) bool { return slices.Contains(g.members(), uintptr(pid)) }

func (g *Group) members() []uintptr {
	list := new(struct { // JOBOBJECT_BASIC_PROCESS_ID_LIST
		assigned, listed uint32
		pids             [maxJobMembers]uintptr
	})
	var pin runtime.Pinner // as in createJob
	pin.Pin(list)
	defer pin.Unpin()
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.handle != 0 {
		// The only failure, a list that is too short, still fills it.
		_ = windows.QueryInformationJobObject(g.handle, windows.JobObjectBasicProcessIdList,
			uintptr(unsafe.Pointer(list)), uint32(unsafe.Sizeof(*list)), nil)
	}
	return list.pids[:list.listed]
}

// End gives the job's processes some time to exit, and kills those that remain.
func (g *Group) End(grace time.Duration) {
	g.ending.Do(func() {
		g.awaitEmpty(grace)
		_ = windows.TerminateJobObject(g.handle, 1) // closing the handle is a second try
		g.awaitEmpty(killTimeout)
		g.mu.Lock()
		defer g.mu.Unlock()
		_ = windows.CloseHandle(g.handle)
		g.handle = 0
	})
}

func (g *Group) awaitEmpty(timeout time.Duration) {
	for started := time.Now(); len(g.members()) > 0 && time.Since(started) < timeout; {
		time.Sleep(pollInterval)
	}
}

// Run runs a program with no terminal. When it exits or ctx ends, all else
// in its group is ended too.
func Run(ctx context.Context, command Command, stdin io.Reader, stdout, stderr io.Writer) (Exit, error) {
	command, err := command.ResolveShims()
	if err != nil {
		return Exit{}, err
	}
	cmd := exec.Command(command.Path, command.Args...)
	cmd.Env, cmd.Dir = command.Env, command.Dir
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
	cmd.SysProcAttr = &windows.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW}
	cmd.WaitDelay = HangUpGrace // something that left the job may keep the pipes open
	if err := cmd.Start(); err != nil {
		return Exit{}, err
	}
	defer cmd.Wait() //nolint:errcheck // it only finishes the copying; the job has the status
	g, err := Adopt(cmd.Process.Pid)
	if err != nil {
		return Exit{}, errors.Join(err, cmd.Process.Kill())
	}
	select {
	case <-g.exited:
	case <-ctx.Done():
		err = ctx.Err()
	}
	g.End(0) // with no console, there is no hang-up to send
	return g.Wait(), err
}
