// Package peers installs the real programs that codex-node works with (Node.js,
// OpenClaw, its Codex plugin and Codex) into the user's cache folder.
package peers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const (
	// doneMarker is written last, so a folder without it is an interrupted install.
	doneMarker = ".installed"
	lockPoll   = 200 * time.Millisecond
)

// Cache is the folder of installed programs. Several processes may use it at once.
type Cache struct {
	Dir      string
	progress io.Writer
	nodeBin  string
}

// Open returns the cache in CODEX_NODE_PEERS, or else in the user's cache
// folder, once it has a Node.js for them to run on. Each install is announced
// on progress.
func Open(ctx context.Context, progress io.Writer) (*Cache, error) {
	userCache, err := os.UserCacheDir()
	chosen := os.Getenv("CODEX_NODE_PEERS")
	if err != nil && chosen == "" {
		return nil, fmt.Errorf("%w; name a folder in CODEX_NODE_PEERS", err)
	}
	dir, err := filepath.Abs(cmp.Or(chosen, filepath.Join(userCache, "codex-node", "peers")))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	c := &Cache{Dir: dir, progress: progress}
	c.nodeBin, err = c.findNode(ctx)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Folder returns the cache's folder of that name, which fill makes if no process
// has done so yet. It is filled in place, because installs record their own path.
func (c *Cache) Folder(ctx context.Context, name string, fill func(dir string) error) (_ string, err error) {
	dir := filepath.Join(c.Dir, name)
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return "", fmt.Errorf("waiting for another process to install %s: %w", name, err)
	}
	defer func() { err = errors.Join(err, lock.Close()) }()

	marker := filepath.Join(dir, doneMarker)
	if _, err := os.Stat(marker); err == nil {
		return dir, nil
	}
	fmt.Fprintf(c.progress, "Installing %s\n", dir)
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	if err := fill(dir); err != nil {
		return "", fmt.Errorf("installing %s: %w", name, err)
	}
	return dir, os.WriteFile(marker, nil, 0o644)
}
