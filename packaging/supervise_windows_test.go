package packaging

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const supervisedMark = "CODEX_NODE_SUPERVISED"

// TestSupervisedChild is not a test, but the command that the supervisor runs.
func TestSupervisedChild(t *testing.T) {
	if os.Getenv(supervisedMark) == "" {
		t.Skip("only run by the supervisor")
	}
	fmt.Fprintf(os.Stderr, "ran[%s|%s]\n", os.Getenv(supervisedMark), os.Args[len(os.Args)-1])
	os.Exit(1)
}

func TestSupervisorRestartsTheCommandWithItsEnvironment(t *testing.T) {
	t.Setenv("LocalAppData", t.TempDir())
	const awkward = `a "b" %PATH% & \`
	service := Service{Name: "supervised"}
	self, _ := os.Executable()
	text, err := service.Render(Definition{
		Program: self, Args: []string{"-test.run=^TestSupervisedChild$", awkward}, Env: map[string]string{supervisedMark: awkward},
	})
	if err != nil {
		t.Fatal(err)
	}
	path, _ := service.path()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- Supervise(ctx, service.Name) }()
	logFile, _ := service.logFile()
	for log := []byte{}; strings.Count(string(log), "ran["+awkward+"|"+awkward+"]") < 2; log, _ = os.ReadFile(logFile) {
		select {
		case err := <-ended:
			t.Fatalf("the supervisor ended with %v; log:\n%s", err, log)
		case <-time.After(pollInterval):
		}
	}
	if !service.Running(ctx) {
		t.Error("not reported as running")
	}
	stop()
	if err := <-ended; err != nil || service.Running(t.Context()) {
		t.Errorf("after the stop: error %v, running %v", err, service.Running(t.Context()))
	}
}

func TestProgramThatTheSchedulerWouldMisreadIsRefused(t *testing.T) {
	for program, refused := range map[string]bool{`C:\%SystemRoot%\codex-node.exe`: true, `C:\100% mine\codex-node.exe`: false} {
		if _, err := (Service{Name: "codex-node"}).Render(Definition{Program: program}); (err != nil) != refused {
			t.Errorf("%s: got %v", program, err)
		}
	}
}

func TestSupervisorLogsItsOwnFailure(t *testing.T) {
	t.Setenv("LocalAppData", t.TempDir())
	service := Service{Name: "never-installed"}
	err := Supervise(t.Context(), service.Name)
	logFile, _ := service.logFile()
	if log, _ := os.ReadFile(logFile); err == nil || !strings.Contains(string(log), err.Error()) {
		t.Errorf("error %v, log %q", err, log)
	}
}
