package pty

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/windows"

	"codex-node/pty/process"
)

const consoleRole = "CODEX_NODE_CONSOLE_ROLE"

// TestConsoleChild is not a test, but the program that the others run.
func TestConsoleChild(t *testing.T) {
	role := os.Getenv(consoleRole)
	if role == "" {
		t.Skip("only run by the other tests")
	}
	// Under Wine a pseudo-console's child starts without standard handles.
	in, _ := os.OpenFile("CONIN$", os.O_RDWR, 0)
	out, _ := os.OpenFile("CONOUT$", os.O_RDWR, 0)
	switch role {
	case "echo":
		line, _ := bufio.NewReader(in).ReadString('\n')
		fmt.Fprintf(out, "got[%s]\n", strings.TrimSpace(line))
		os.Exit(7)
	case "parent":
		child := consoleChild("sleep")
		cmd := exec.Command(child.Path, child.Args...)
		cmd.Env, cmd.SysProcAttr = child.Env, &windows.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(out, "child[%d]\n", cmd.Process.Pid)
	}
	time.Sleep(time.Hour)
}

func consoleChild(role string) process.Command {
	self, _ := os.Executable()
	return process.Command{Path: self, Args: []string{"-test.run=^TestConsoleChild$"}, Env: append(os.Environ(), consoleRole+"="+role)}
}

func startConsole(t *testing.T, role string) device {
	t.Helper()
	p, err := startDevice(consoleChild(role), Size{Cols: 80, Rows: 24})
	if err != nil {
		t.Fatal(err)
	}
	watchdog := time.AfterFunc(time.Minute, p.end) // turns a hang into a failure that shows the output
	t.Cleanup(func() {
		watchdog.Stop()
		p.end()
		p.Close()
		p.resize(Size{Cols: 10, Rows: 10}) // must be harmless by now
	})
	return p
}

func TestConsoleDeliversLastOutputThenStatus(t *testing.T) {
	checkEcho(t, startConsole(t, "echo"))
}

func TestOutputEndsThoughItsPipeIsStillHeld(t *testing.T) {
	p := startConsole(t, "echo")
	stray, err := duplicate(p.(*consoleDevice).console.OutPipeWriteFd())
	if err != nil {
		t.Fatal(err)
	}
	defer stray.Close()
	checkEcho(t, p)
}

func checkEcho(t *testing.T, p device) {
	t.Helper()
	if _, err := io.WriteString(p, "hello\r"); err != nil {
		t.Fatal(err)
	}
	output, _ := io.ReadAll(p)
	if exit := p.Wait(); !strings.Contains(string(output), "got[hello]") || exit.Code != 7 {
		t.Errorf("output %q, exit %+v", output, exit)
	}
}

func TestEndingAConsoleEndsItsDescendants(t *testing.T) {
	p := startConsole(t, "parent")
	announcement, output := regexp.MustCompile(`child\[(\d+)\]`), bufio.NewReader(p)
	var match []string
	for match == nil {
		text, err := output.ReadString(']')
		if err != nil {
			t.Fatalf("after %q: %v", text, err)
		}
		match = announcement.FindStringSubmatch(text)
	}
	pid, _ := strconv.Atoi(match[1])
	if !p.Owns(pid) || p.Owns(os.Getpid()) {
		t.Errorf("owns the grandchild: %v, the test: %v", p.Owns(pid), p.Owns(os.Getpid()))
	}
	grandchild, err := os.FindProcess(pid)
	if err != nil {
		t.Fatal(err)
	}
	p.end()
	if state, err := grandchild.Wait(); err != nil || state.ExitCode() != 1 {
		t.Errorf("the grandchild was not killed: %v, %v", state, err)
	}
}
