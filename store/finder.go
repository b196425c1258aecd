package store

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// HasRollout reports whether a rollout exists, plain or compressed, as a regular
// file among the home's rollouts. The two top folders may be links to anywhere;
// a link below them counts only if it leads back among the rollouts. An error
// means that there is no telling.
func (h *Home) HasRollout(file string) (bool, error) {
	// To compress or unpack a rollout, Codex makes the new form and then removes the
	// old. If it unpacks one just after we have missed the plain form, we miss the
	// compressed form too, so the plain one is tried a second time.
	for _, name := range [...]string{file, file + compressedSuffix, file} {
		target, err := filepath.EvalSymlinks(h.Path(name))
		var info fs.FileInfo
		if err == nil {
			info, err = os.Stat(target)
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			continue
		}
		if err != nil {
			return false, err
		}
		return info.Mode().IsRegular() && h.isAmongRollouts(target), nil
	}
	return false, nil
}

// isAmongRollouts takes a path that has no links in it.
func (h *Home) isAmongRollouts(target string) bool {
	for _, top := range [...]string{SessionsDir, ArchiveDir} {
		root, err := filepath.EvalSymlinks(h.Path(top))
		if err == nil && strings.HasPrefix(target, root+string(filepath.Separator)) {
			return true
		}
	}
	return false
}

// Finder is [Home.HasRollout] for many files at once: it looks at each of their
// folders only once. So it serves one request, on one goroutine.
type Finder struct {
	home    *Home
	folders map[string]*Folder // nil for one that cannot be read, or is reached through a link
}

// NewFinder returns a Finder that has not looked at anything yet.
func (h *Home) NewFinder() Finder { return Finder{h, map[string]*Folder{}} }

// HasRollout says yes for a file in its folder's listing. It says no only after a look at
// the file itself, since the listing may have been made while Codex was moving it.
func (f Finder) HasRollout(file string) (bool, error) {
	dir, name := path.Split(file)
	folder := f.folder(strings.TrimSuffix(dir, "/"))
	// File systems that count whole seconds, such as FAT, may not keep a folder's time at all.
	if folder != nil && !folder.stamp.Coarse() && folder.has(name) {
		return true, nil
	}
	return f.home.HasRollout(file)
}

// folder returns nil for a folder that cannot be read, or is reached through a link.
func (f Finder) folder(name string) *Folder {
	folder, seen := f.folders[name]
	if seen {
		return folder
	}
	if f.isReal(name) {
		folder, _ = f.home.folder(name) // a look at the file itself will report the fault
	}
	f.folders[name] = folder
	return folder
}

// isReal reports whether no link leads to a folder from the top folder that it is in.
func (f Finder) isReal(name string) bool {
	parentName, base := path.Split(name)
	if parentName == "" {
		return name == SessionsDir || name == ArchiveDir
	}
	parent := f.folder(strings.TrimSuffix(parentName, "/"))
	return parent != nil && slices.Contains(parent.subfolders, base)
}
