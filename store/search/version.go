package search

import (
	"errors"
	"hash/crc32"
	"io"
	"os"
	"sync"
)

// programHeadBytes is how much of the start of an executable is certain to hold Go's build
// id, which is a hash of all that went into the program.
const programHeadBytes = 32 << 10

// programVersion tells this build of the program from any other. An index is used only by
// the build that wrote it, since a change in any of the packages that make an item's text
// could have an older index rule out threads that now match.
//
// [New] makes the first call, so a service asks before an upgrade can replace its file.
var programVersion = sync.OnceValues(func() (uint32, error) {
	path, err := os.Executable()
	if err != nil {
		return 0, err
	}
	return versionOf(path)
})

func versionOf(executable string) (uint32, error) {
	file, err := os.Open(executable)
	if err != nil {
		return 0, err
	}
	hash := crc32.NewIEEE()
	_, err = io.CopyN(hash, file, programHeadBytes)
	return hash.Sum32(), errors.Join(err, file.Close())
}
