package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const childRole = "CODEX_NODE_CHILD_ROLE"

// TestChild is not a test, but the program that the others run.
func TestChild(t *testing.T) {
	switch os.Getenv(childRole) {
	case "piped":
		_, _ = io.Copy(os.Stdout, os.Stdin)
		fmt.Printf("%q", os.Args[3:])
		os.Exit(3)
	case "sleep":
		time.Sleep(time.Hour)
	default:
		t.Skip("only run by the other tests")
	}
}

func child(role string, args ...string) Command {
	self, _ := os.Executable()
	return Command{Path: self, Args: append([]string{"-test.run=^TestChild$", "--"}, args...), Env: append(os.Environ(), childRole+"="+role)}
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
	command := child("piped", args...)
	self, err := os.ReadFile(command.Path)
	if err != nil {
		t.Fatal(err)
	}
	dir := writeTree(t, map[string]string{"codex.cmd": `@"%~dp0\real.exe"   %*`, "real.exe": string(self)})
	command.Path = filepath.Join(dir, "codex.cmd")
	var output strings.Builder
	exit, err := Run(t.Context(), command, strings.NewReader("input "), &output, io.Discard)
	if want := fmt.Sprintf("input %q", args); err != nil || exit.Code != 3 || output.String() != want {
		t.Errorf("got %s, %+v, %v; want %s", &output, exit, err, want)
	}
}

func TestCancellingAPipedProgramKillsIt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if exit, err := Run(ctx, child("sleep"), nil, io.Discard, io.Discard); !errors.Is(err, context.Canceled) || exit.Code != 1 {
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
		got, err := Command{Path: filepath.Join(dir, "codex.cmd"), Args: []string{"resume"}}.ResolveShims()
		if err != nil || got.Path != filepath.Join(dir, "node.exe") || !slices.Equal(got.Args, []string{filepath.Join(dir, script), "resume"}) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestOtherScriptsAreRefused(t *testing.T) {
	for name, script := range map[string]string{"own.bat": "tool run codex %*", "loop.cmd": `"%~dp0\loop.cmd" %*`, "codex.ps1": ""} {
		dir := writeTree(t, map[string]string{name: script})
		if _, err := (Command{Path: filepath.Join(dir, name)}).ResolveShims(); err == nil || !strings.Contains(err.Error(), "--codex") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
