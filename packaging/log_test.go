package packaging

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// openLog opens a log as launchd and the supervisor do.
func openLog(t *testing.T, path, content string) *os.File {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	write(t, file, content)
	return file
}

func write(t *testing.T, w io.Writer, text string) {
	t.Helper()
	if _, err := io.WriteString(w, text); err != nil {
		t.Fatal(err)
	}
}

func checkContent(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s has %d bytes, want %d (%v)", filepath.Base(path), len(got), len(want), err)
	}
}

func TestAFullLogIsSetAside(t *testing.T) {
	path := filepath.Join(t.TempDir(), "node.log")
	first, second := strings.Repeat("1", maxLogBytes+1), strings.Repeat("2", maxLogBytes+1)
	stderr := openLog(t, path, first)

	log := rotating(stderr, path)
	checkContent(t, path+".1", first)
	checkContent(t, path, "")

	write(t, log, second)
	write(t, log, "a line\n")
	write(t, stderr, "a panic\n")
	checkContent(t, path+".1", second)
	checkContent(t, path, "a line\na panic\n")
}

func TestAUsersOwnRedirectionIsLeftAlone(t *testing.T) {
	dir, full := t.TempDir(), strings.Repeat("1", maxLogBytes+1)
	ofService, ofUser := filepath.Join(dir, "node.log"), filepath.Join(dir, "mine.log")
	openLog(t, ofService, full)
	write(t, rotating(openLog(t, ofUser, full), ofService), "more")
	checkContent(t, ofService, full)
	checkContent(t, ofUser, full+"more")
}
