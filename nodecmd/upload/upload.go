// Package upload answers terminal.upload: it keeps a file that was dropped on a
// terminal for a day, so that the browser can paste its path.
package upload

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/nodecmd/request"
)

const (
	// maxFileBytes is the Gateway's own limit.
	maxFileBytes = 16 << 20
	// A full staging area refuses more rather than evicting: a path that was
	// pasted into a prompt must stay good for its whole lifetime.
	maxFiles      = 64
	maxTotalBytes = 256 << 20
	lifetime      = 24 * time.Hour
	// maxWait bounds a sleep while files are staged, as timers stand still while
	// the computer is suspended. A removal that failed is retried as often.
	maxWait = time.Hour
	// folderPrefix starts the name of an upload's folder, and names its layout.
	folderPrefix = "v1-"
)

// Staging is a folder that holds each upload in a private folder of its own.
// What is on disk is its whole state, so quota and expiry outlast a restart.
type Staging struct {
	dir   string
	saved chan struct{} // wakes Run

	// mu makes checking the quota and writing one step, and keeps Run from deleting
	// a folder that is still empty.
	mu sync.Mutex
}

// New stages files under the absolute path dir, which the first upload creates.
func New(dir string) *Staging {
	return &Staging{dir: dir, saved: make(chan struct{}, 1)}
}

// Save takes {name, contentBase64} and answers {path, size}.
func (s *Staging) Save(ctx context.Context, params []byte) (jsontext.Value, error) {
	name, content, err := parseParams(params)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	used, err := s.expire()
	if err != nil {
		return nil, request.Unavailable("the node cannot read its upload folder", err)
	}
	if used.files >= maxFiles || used.bytes+int64(content.size()) > maxTotalBytes {
		return nil, request.Unavailable(fmt.Sprintf(
			"the node keeps at most %d uploads and %d MiB; remove some, or wait until they expire after %.0f hours",
			maxFiles, maxTotalBytes>>20, lifetime.Hours()), nil)
	}
	path, err := s.write(ctx, safeName(name), content)
	if err != nil {
		return nil, explain(err)
	}
	select {
	case s.saved <- struct{}{}:
	default:
	}
	return json.Marshal(struct {
		Path string `json:"path"`
		Size int    `json:"size"`
	}{path, content.size()})
}

// write leaves the whole file or nothing.
func (s *Staging) write(ctx context.Context, name string, content encoded) (path string, err error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return "", err
	}
	folder, err := os.MkdirTemp(s.dir, folderPrefix)
	if err != nil {
		return "", err
	}
	path = filepath.Join(folder, name)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = errors.Join(content.decodeTo(ctx, file), file.Close())
	}
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(folder))
	}
	return path, nil
}

// explain words a failed write for the operator, with its cause but no path.
func explain(err error) error {
	if fault, ok := errors.AsType[*fs.PathError](err); ok {
		return request.Unavailable("the node cannot save the file: "+fault.Err.Error(), err)
	}
	return err
}

// Run deletes files as they expire, until ctx ends. With none staged it sleeps
// until the next upload.
func (s *Staging) Run(ctx context.Context) {
	for {
		s.mu.Lock()
		used, err := s.expire()
		s.mu.Unlock()
		var due <-chan time.Time
		if err != nil || used.files > 0 {
			due = time.After(used.wait)
		}
		select {
		case <-ctx.Done():
			return
		case <-s.saved:
		case <-due:
		}
	}
}

type usage struct {
	files int
	bytes int64
	wait  time.Duration // until it is time to look again
}

// expire deletes the uploads that are past their lifetime and measures the rest.
func (s *Staging) expire() (usage, error) {
	used := usage{wait: maxWait}
	folders, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return used, nil
	}
	for _, folder := range folders {
		info, err := folder.Info()
		if err != nil || !isUpload(folder) {
			continue
		}
		path := filepath.Join(s.dir, folder.Name())
		files, bytes := measure(path)
		// A folder dated more than a lifetime ahead was made under a wrong clock.
		age := time.Since(info.ModTime())
		expired := files == 0 || age.Abs() >= lifetime
		if expired && os.RemoveAll(path) == nil {
			continue
		}
		used.files++
		used.bytes += bytes
		if age < lifetime {
			used.wait = min(used.wait, lifetime-age)
		}
	}
	return used, err
}

// isUpload reports whether an entry is ours to delete: a folder with the name
// that os.MkdirTemp gives, which is the prefix and a number.
func isUpload(entry fs.DirEntry) bool {
	number, prefixed := strings.CutPrefix(entry.Name(), folderPrefix)
	_, err := strconv.ParseUint(number, 10, 64)
	return entry.IsDir() && prefixed && err == nil
}

// measure counts what is left in an upload's folder, where Codex or the user may
// since have moved, unpacked or added files.
func measure(folder string) (files int, bytes int64) {
	_ = filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			files++ // what cannot be read may hold anything
		}
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return files, bytes
}
