package peers

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestFolderIsFilledOnceAmongRivals(t *testing.T) {
	cache := &Cache{Dir: t.TempDir(), progress: io.Discard}
	var fills atomic.Int32
	var rivals sync.WaitGroup
	for range 4 {
		rivals.Go(func() {
			dir, err := cache.Folder(t.Context(), "program", func(dir string) error {
				fills.Add(1)
				return os.MkdirAll(filepath.Join(dir, "bin"), 0o700)
			})
			if err == nil {
				_, err = os.Stat(filepath.Join(dir, "bin"))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	rivals.Wait()
	if fills.Load() != 1 {
		t.Errorf("filled %d times, want once", fills.Load())
	}
}

func TestInterruptedInstallStartsAfresh(t *testing.T) {
	cache := &Cache{Dir: t.TempDir(), progress: io.Discard}
	interrupted := errors.New("interrupted")
	_, err := cache.Folder(t.Context(), "program", func(dir string) error {
		return errors.Join(os.MkdirAll(filepath.Join(dir, "half"), 0o700), interrupted)
	})
	if !errors.Is(err, interrupted) {
		t.Fatalf("got %v, want the install's error", err)
	}
	dir, err := cache.Folder(t.Context(), "program", func(dir string) error { return os.Mkdir(dir, 0o700) })
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(dir, "half")); err == nil {
		t.Error("the remains of the first install were kept")
	}
}

func TestNoNodeSaysWhatToInstall(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	t.Setenv("CODEX_NODE_PEERS", t.TempDir())
	_, err := Open(t.Context(), io.Discard)
	if err == nil || !strings.Contains(err.Error(), "needs Node.js 24.16") || !strings.Contains(err.Error(), "micromamba") {
		t.Errorf("got %v, want advice on Node.js and micromamba", err)
	}
}

func TestNewEnough(t *testing.T) {
	for version, want := range map[string]bool{
		"v20.20.2": false, "v24.9.0": false, "v24.16.0": true, "v24.100.1": true, "v25.9.0": false, "v26.0.0": false, "v26.1.0": true, "v27.0.0": true, "": false,
	} {
		if got := newEnough(version); got != want {
			t.Errorf("newEnough(%q) = %t, want %t", version, got, want)
		}
	}
}
