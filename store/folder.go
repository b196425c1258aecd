package store

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"
	"sync"

	"codex-node/store/stamp"
)

// maxDepth is how many levels of folders are searched for rollouts. Codex uses three.
const maxDepth = 8

// Folder is what a folder inside the home held when it was read. It is never
// modified, and the home returns the same one until the folder changes.
type Folder struct {
	Name string
	// Rollouts holds the names of its rollouts as they are on disk, sorted. Links are left out.
	Rollouts []string

	subfolders []string // sorted
	stamp      stamp.Stamp
}

// folderCache keeps the last reading of each folder, so that looking at an
// unchanged one costs a single stat. Only a reading that succeeded is kept.
type folderCache struct {
	mu     sync.Mutex
	byName map[string]*Folder
}

// folder returns what a folder holds now.
func (h *Home) folder(name string) (*Folder, error) {
	now := stamp.Of(h.Path(name))
	known := h.folders.get(name)
	if known != nil && known.stamp.Holds(now) {
		return known, nil
	}
	entries, err := os.ReadDir(h.Path(name))
	if err != nil {
		h.folders.forget(name)
		return nil, err
	}
	folder := &Folder{Name: name, stamp: now}
	for _, entry := range entries {
		_, _, isRollout := ParseRolloutName(entry.Name())
		switch {
		case entry.IsDir():
			folder.subfolders = append(folder.subfolders, entry.Name())
		case isRollout && entry.Type().IsRegular():
			folder.Rollouts = append(folder.Rollouts, entry.Name())
		}
	}
	h.folders.put(folder)
	return folder, nil
}

// Folders yields top and every folder below it. It takes names in descending
// order, which for Codex's folders of dates is newest first. A folder that cannot
// be read is passed over, since it must not cost a caller all the others; the
// next call tries it again.
func (h *Home) Folders(top string) iter.Seq[*Folder] {
	return func(yield func(*Folder) bool) {
		pending := []string{top}
		for len(pending) > 0 {
			name := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			folder, err := h.folder(name)
			if err != nil {
				if !errors.Is(err, fs.ErrNotExist) {
					h.Log.Debug("passing over a folder of rollouts", "error", err)
				}
				continue
			}
			if !yield(folder) {
				return
			}
			if strings.Count(name, "/") < maxDepth {
				for _, subfolder := range folder.subfolders {
					pending = append(pending, name+"/"+subfolder)
				}
			}
		}
	}
}

// has reports whether the folder held a rollout of that name, plain or compressed.
func (f *Folder) has(name string) bool {
	at, found := slices.BinarySearch(f.Rollouts, name)
	if found || at == len(f.Rollouts) {
		return found
	}
	return PlainName(f.Rollouts[at]) == name
}

func (c *folderCache) get(name string) *Folder {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byName[name]
}

func (c *folderCache) put(folder *Folder) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byName == nil {
		c.byName = map[string]*Folder{}
	}
	c.byName[folder.Name] = folder
}

func (c *folderCache) forget(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byName, name)
}
