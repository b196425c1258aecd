package search

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	// indexesDir is the folder in the cache that has a folder for each home.
	indexesDir    = "search"
	segmentSuffix = ".segment"
	lockFile      = "lock"
	// otherVersionAge is how old a segment of another build must be to be removed. After an
	// upgrade the old service runs beside the new command line, and each would otherwise
	// keep removing the other's index.
	otherVersionAge = time.Hour
	// draftFile is a segment while it is written. Only the holder of the lock writes, so
	// one name will do, and what a killed process has left is overwritten.
	draftFile = "draft"
)

var errBusy = errors.New("another search is updating the index")

// A folder holds the index of one home. Reading it takes no lock. The empty folder has no index.
type folder string

func folderOf(cacheDir, homeDir string) folder {
	if cacheDir == "" {
		return ""
	}
	return folder(filepath.Join(cacheDir, indexesDir, fmt.Sprintf("%016x", hashString(emptyHash, homeDir))))
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) exists() bool {
	info, err := os.Stat(string(f))
	return err == nil && info.IsDir()
}

// ownSuffix ends the names of the segments that this build writes.
func ownSuffix() string {
	version, _ := programVersion() // without one, a Searcher has no folder
	return fmt.Sprintf("-%08x%s", version, segmentSuffix)
}

// segments returns the names of this build's segments, oldest first.
func (f folder) segments() []string { return f.filesEndingIn(ownSuffix()) }

// expiredSegments returns the names of those that other builds wrote long enough ago.
func (f folder) expiredSegments() (names []string) {
	for _, name := range f.filesEndingIn(segmentSuffix) {
		if strings.HasSuffix(name, ownSuffix()) {
			continue
		}
		if info, err := os.Stat(f.path(name)); err == nil && time.Since(info.ModTime()) > otherVersionAge {
			names = append(names, name)
		}
	}
	return names
}

func (f folder) filesEndingIn(suffix string) (names []string) {
	entries, _ := os.ReadDir(string(f)) // an index that cannot be read is an empty one
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), suffix) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// lock makes the folder, and takes the right to write in it. It never waits, since the
// holder may be slow or stopped, and a search can do without.
func (f folder) lock() (unlock func(), err error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(f.path(lockFile), flock.SetPermissions(0o600))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, errBusy
	}
	return func() { _ = lock.Close() }, nil
}

// save makes a segment of a draft, and empties the draft.
func (f folder) save(d *draft) error {
	if len(d.table) == 0 {
		return nil
	}
	file, err := os.OpenFile(f.path(draftFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = errors.Join(d.writeTo(file), file.Close())
	if err == nil {
		name := fmt.Sprintf("%016x-%08x%s", time.Now().UnixNano(), rand.Uint32(), ownSuffix())
		err = os.Rename(f.path(draftFile), f.path(name))
	}
	if err != nil {
		f.remove(draftFile) // the disk may be full
	}
	return err
}

// remove may fail, as on Windows while another search has the file open. The next update
// then finds the file to be of no use, and tries again.
func (f folder) remove(name string) { _ = os.Remove(f.path(name)) }

// CacheSize returns how many bytes the index of a home takes, and where it is. The size is
// zero if the home was never searched.
func CacheSize(cacheDir, homeDir string) (size int64, dir string) {
	f := folderOf(cacheDir, filepath.Clean(homeDir))
	for _, name := range f.filesEndingIn(segmentSuffix) {
		if info, err := os.Stat(f.path(name)); err == nil {
			size += info.Size()
		}
	}
	return size, string(f)
}

// RemoveCache deletes the indexes of all homes, and the cache folder if it has nothing else.
func RemoveCache(cacheDir string) error {
	if cacheDir == "" {
		return fs.ErrInvalid
	}
	if err := os.RemoveAll(filepath.Join(cacheDir, indexesDir)); err != nil {
		return err
	}
	if entries, err := os.ReadDir(cacheDir); err == nil && len(entries) == 0 {
		return os.Remove(cacheDir)
	}
	return nil
}
