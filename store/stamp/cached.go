package stamp

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"codex-node/store/paths"
)

// Cached holds what a small file says, and reads it again after a change. A
// missing file says the zero value. It is safe for concurrent use.
type Cached[T any] struct {
	Path string

	parse func(io.Reader) (T, error)

	mu      sync.Mutex
	stamp   Stamp
	version uint64
	parsed  bool
	value   T
}

// NewCached does not read the file yet.
func NewCached[T any](path string, parse func(io.Reader) (T, error)) *Cached[T] {
	return &Cached[T]{Path: path, parse: parse}
}

// Refresh returns a number that changes whenever what Get returns may have.
func (c *Cached[T]) Refresh() uint64 {
	now := Of(c.Path)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.stamp.Holds(now) {
		c.stamp, c.parsed = now, false
		c.version++
	}
	return c.version
}

// Get returns the content as of the last Refresh, or later.
func (c *Cached[T]) Get() (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.parsed {
		return c.value, nil
	}
	value, err := c.read()
	if err != nil {
		c.stamp = Stamp{} // so that the next Refresh outdates what a caller made without the content
		return value, err
	}
	c.value, c.parsed = value, true
	return value, nil
}

func (c *Cached[T]) read() (value T, err error) {
	info, err := os.Stat(c.Path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return value, nil
	}
	if err != nil {
		return value, err
	}
	// Opening a pipe would wait for ever, or take what was meant for another reader.
	// A link to /dev/null is a common way to blank a file.
	if !info.Mode().IsRegular() {
		if paths.Same(c.Path, os.DevNull) {
			return value, nil
		}
		return value, fmt.Errorf("%s is not a regular file", c.Path)
	}
	file, err := os.Open(c.Path)
	if err != nil {
		return value, err
	}
	defer file.Close()
	value, err = c.parse(file)
	if err != nil {
		return value, fmt.Errorf("%s: %w", c.Path, err)
	}
	return value, nil
}
