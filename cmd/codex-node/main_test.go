package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"codex-node": main, "codex": fakeCodex})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, scriptParams(t, "testdata/script"))
}

// scriptParams runs each file of dir as a shell session. A script has a HOME of
// its own, with codex-node and a fake codex on its PATH.
func scriptParams(t *testing.T, dir string) testscript.Params {
	t.Helper()
	recorded, err := filepath.Abs("../../testdata")
	if err != nil {
		t.Fatal(err)
	}
	return testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Setenv("HOME", home)
			env.Setenv("USERPROFILE", home)
			env.Setenv("LocalAppData", filepath.Join(home, "AppData"))
			env.Setenv("TZ", "UTC")
			env.Setenv("GORACE", "atexit_sleep_ms=0") // or each process lingers for a second
			return os.MkdirAll(home, 0o700)
		},
		Condition: func(name string) (bool, error) {
			switch name {
			case "root":
				return os.Geteuid() == 0, nil
			case "private-mounts":
				return exec.Command("unshare", "--mount", "true").Run() == nil, nil
			}
			return false, fmt.Errorf("unknown condition %q", name)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"recorded-home": func(ts *testscript.TestScript, _ bool, args []string) { layOutHome(ts, recorded, args) },
			"hide-codex":    hideCodex,
		},
	}
}

// layOutHome is "recorded-home NAME [DIR]". It copies a home that the real Codex
// wrote to DIR, or else to ~/.codex.
func layOutHome(ts *testscript.TestScript, recorded string, args []string) {
	if len(args) == 0 || len(args) > 2 {
		ts.Fatalf("usage: recorded-home NAME [DIR]")
	}
	dir := filepath.Join(ts.Getenv("HOME"), ".codex")
	if len(args) == 2 {
		dir = ts.MkAbs(args[1])
	}
	ts.Check(os.CopyFS(dir, os.DirFS(filepath.Join(recorded, args[0], "home"))))
}

// hideCodex is "hide-codex". It leaves nothing but codex-node on PATH.
func hideCodex(ts *testscript.TestScript, _ bool, _ []string) {
	program, err := exec.LookPath("codex-node")
	ts.Check(err)
	dir := ts.MkAbs(".path")
	ts.Check(os.Mkdir(dir, 0o700))
	ts.Check(os.Link(program, filepath.Join(dir, filepath.Base(program))))
	ts.Setenv("PATH", dir)
}

// fakeCodex answers --version as Codex does. Otherwise it says how it was started,
// copies its input if FAKE_CODEX_ECHO is set, and exits with FAKE_CODEX_STATUS.
func fakeCodex() {
	if len(os.Args) == 2 && os.Args[1] == "--version" {
		fmt.Println("codex-cli 0.177.4")
		return
	}
	dir, _ := os.Getwd()
	fmt.Printf("args: %q\ndir: %s\nhome: %s\n", os.Args[1:], dir, os.Getenv("CODEX_HOME"))
	if os.Getenv("FAKE_CODEX_ECHO") != "" {
		_, _ = io.Copy(os.Stdout, os.Stdin)
	}
	status, _ := strconv.Atoi(os.Getenv("FAKE_CODEX_STATUS"))
	os.Exit(status)
}
