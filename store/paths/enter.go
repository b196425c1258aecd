package paths

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/singleflight"
)

// folderTimeout leaves a sleeping disk the time to spin up.
const folderTimeout = 5 * time.Second

// ErrNoAnswer is the error for a folder whose file system hangs.
var ErrNoAnswer = errors.New("the folder does not answer; it may be on a network disk or another mount that is down")

// folderChecks makes all who ask about a folder share one system call, since one on a
// dead mount cannot be cancelled and keeps its thread until the mount is back.
var folderChecks singleflight.Group

// FirstFolder returns the first of the absolute paths that names a folder in which a
// program can be started, or "". Its error wraps ErrNoAnswer or that of ctx.
func FirstFolder(ctx context.Context, candidates ...string) (string, error) {
	for _, path := range candidates {
		found, err := isFolder(ctx, path)
		if err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		if found {
			return path, nil
		}
	}
	return "", nil
}

func isFolder(ctx context.Context, path string) (bool, error) {
	if !filepath.IsAbs(path) {
		return false, nil
	}
	select {
	case result := <-folderChecks.DoChan(path, func() (any, error) { return canEnter(path), nil }):
		return result.Val.(bool), nil
	case <-time.After(folderTimeout):
		return false, ErrNoAnswer
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func canEnter(path string) bool {
	// Asking for "." inside it also checks the right to enter. Join would drop the dot.
	info, err := os.Stat(path + string(filepath.Separator) + ".")
	if err != nil || !info.IsDir() {
		return false
	}
	// Stat may be answered from a cache, but opening reaches the mount's server. The
	// result does not matter, since a folder can be entered without being readable.
	if folder, err := os.Open(path); err == nil {
		folder.Close()
	}
	return true
}
