package pty

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/windows"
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
	case "piped":
		_, _ = io.Copy(os.Stdout, os.Stdin)
		fmt.Printf("%q", os.Args[3:])
		os.Exit(3)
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

func consoleChild(role string, args ...string) Command {
	self, _ := os.Executable()
	return Command{Path: self, Args: append([]string{"-test.run=^TestConsoleChild$", "--"}, args...), Env: append(os.Environ(), consoleRole+"="+role)}
}

func startConsole(t *testing.T, role string) process {
	t.Helper()
	p, err := startProcess(consoleChild(role), Size{Cols: 80, Rows: 24})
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
	stray, err := duplicate(p.(*consoleProcess).console.OutPipeWriteFd())
	if err != nil {
		t.Fatal(err)
	}
	defer stray.Close()
	checkEcho(t, p)
}

func checkEcho(t *testing.T, p process) {
	t.Helper()
	if _, err := io.WriteString(p, "hello\r"); err != nil {
		t.Fatal(err)
	}
	output, _ := io.ReadAll(p)
	if exit := p.wait(); !strings.Contains(string(output), "got[hello]") || exit.Code != 7 {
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
	if !p.owns(pid) || p.owns(os.Getpid()) {
		t.Errorf("owns the grandchild: %v, the test: %v", p.owns(pid), p.owns(os.Getpid()))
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

func writeTree(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	t.Cleanup(func() { os.Remove(dir) }) // piece by piece, since Wine 8 lacks what os.RemoveAll uses
	for name, content := range files {
		path := filepath.Join(dir, name)
		t.Cleanup(func() { os.Remove(path) })
		if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestArgumentsPassAShimUnread(t *testing.T) {
	args := []string{`a & echo b`, `%PATH%`, `"q" ^ \`, "two\nlines"}
	command := consoleChild("piped", args...)
	self, err := os.ReadFile(command.Path)
	if err != nil {
		t.Fatal(err)
	}
	dir := writeTree(t, map[string]string{"codex.cmd": `@"%~dp0\real.exe"   %*`, "real.exe": string(self)})
	command.Path = filepath.Join(dir, "codex.cmd")
	var output strings.Builder
	exit, err := RunPiped(t.Context(), command, strings.NewReader("input "), &output, io.Discard)
	if want := fmt.Sprintf("input %q", args); err != nil || exit.Code != 3 || output.String() != want {
		t.Errorf("got %s, %+v, %v; want %s", &output, exit, err, want)
	}
}

func TestCancellingAPipedProgramKillsIt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if exit, err := RunPiped(ctx, consoleChild("sleep"), nil, io.Discard, io.Discard); !errors.Is(err, context.Canceled) || exit.Code != 1 {
		t.Errorf("got %+v, %v", exit, err)
	}
}

func TestShimsLeadToNode(t *testing.T) {
	const script = `node_modules\@openai\codex\bin\codex.js`
	npm := "@ECHO off\r\nSET dp0=%~dp0\r\n" + `endLocal & title %COMSPEC% & "%_prog%"  "%dp0%\` + script + "\" %*\r\n"
	for name, files := range map[string]map[string]string{
		"npm":  {"codex.cmd": npm},
		"pnpm": {"codex.cmd": `@IF EXIST "%~dp0\node.exe" (` + "\r\n" + `  "%~dp0\node.exe"  "%~dp0\` + script + "\" %*\r\n)"},
		"yarn": {"codex.cmd": `@"%~dp0\inner.CMD"   %*`, "inner.CMD": npm},
	} {
		files["node.exe"] = ""
		dir := writeTree(t, files)
		got, err := Command{Path: filepath.Join(dir, "codex.cmd"), Args: []string{"resume"}}.pastShims()
		if err != nil || got.Path != filepath.Join(dir, "node.exe") || !slices.Equal(got.Args, []string{filepath.Join(dir, script), "resume"}) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestOtherScriptsAreRefused(t *testing.T) {
	for name, script := range map[string]string{"own.bat": "tool run codex %*", "loop.cmd": `"%~dp0\loop.cmd" %*`, "codex.ps1": ""} {
		dir := writeTree(t, map[string]string{name: script})
		if _, err := (Command{Path: filepath.Join(dir, name)}).pastShims(); err == nil || !strings.Contains(err.Error(), "--codex") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
