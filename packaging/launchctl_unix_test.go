//go:build unix

package packaging

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var testAgent = launchAgent{label: "codex-node", uid: 501}

// standInLaunchd puts testdata/launchctl on PATH, with the named files of its state.
// It returns the folder of that state, and a definition that reads "new".
func standInLaunchd(t *testing.T, files ...string) (dir, plist string) {
	t.Helper()
	testdata, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	dir = t.TempDir()
	t.Setenv("LAUNCHD", dir)
	t.Setenv("PATH", testdata+":"+os.Getenv("PATH"))
	for _, name := range files {
		openLog(t, filepath.Join(dir, name), "old")
	}
	plist = filepath.Join(dir, "codex-node.plist")
	openLog(t, plist, "new")
	return dir, plist
}

func TestLaunchdStart(t *testing.T) {
	for name, c := range map[string]struct {
		files  []string
		loaded string
	}{
		"an absent job is loaded":                {nil, "new"},
		"a job with no process is loaded afresh": {[]string{"loaded"}, "new"},
		"a running job is left alone":            {[]string{"loaded", "pid"}, "old"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, plist := standInLaunchd(t, append(c.files, "desktop")...)
			if err := errors.Join(testAgent.checkDomain(t.Context()), testAgent.start(t.Context(), plist)); err != nil {
				t.Fatal(err)
			}
			if state, err := testAgent.state(t.Context()); state != jobRunning {
				t.Errorf("state %d, %v", state, err)
			}
			checkContent(t, filepath.Join(dir, "loaded"), c.loaded)
		})
	}
}

func TestLaunchdRestartWaitsForTheUnload(t *testing.T) {
	for _, inProgress := range []string{"", "yes"} {
		dir, plist := standInLaunchd(t, "desktop", "loaded", "pid")
		t.Setenv("BOOTOUT_IN_PROGRESS", inProgress)
		if err := errors.Join(testAgent.stop(t.Context()), testAgent.start(t.Context(), plist)); err != nil {
			t.Fatal(err)
		}
		checkContent(t, filepath.Join(dir, "loaded"), "new")
	}
}

func TestLaunchdWithoutADesktop(t *testing.T) {
	standInLaunchd(t)
	for _, agent := range []launchAgent{testAgent, {label: "codex-node", uid: 502}} {
		err := agent.checkDomain(t.Context())
		if !errors.Is(err, ErrNoDesktop) || !strings.Contains(err.Error(), "Screen Sharing") {
			t.Errorf("user %d: %v", agent.uid, err)
		}
		if err := agent.stop(t.Context()); err != nil {
			t.Errorf("user %d has nothing to stop, but: %v", agent.uid, err)
		}
	}
}

func TestLaunchdFailuresAreReported(t *testing.T) {
	_, plist := standInLaunchd(t, "desktop", "disabled")
	err := testAgent.start(t.Context(), plist)
	if err == nil || !strings.Contains(err.Error(), "Input/output error") || !strings.Contains(err.Error(), "Login Items") {
		t.Errorf("starting a disabled job: %v", err)
	}
	if err := errors.Join(testAgent.enable(t.Context()), testAgent.start(t.Context(), plist)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("BOOTOUT_DENIED", "yes")
	if err := testAgent.stop(t.Context()); err == nil || !strings.Contains(err.Error(), "not permitted") {
		t.Errorf("stopping: %v", err)
	}
}
