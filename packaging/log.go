package packaging

import (
	"io"
	"os"
)

// maxLogBytes is the size past which a log is set aside, in place of the one before.
const maxLogBytes = 8 << 20

// Log returns a writer to stderr. If that is the service's log file, as it is on
// macOS and Windows, the writer also keeps the file from growing without end.
func (r Role) Log(stderr *os.File) io.Writer {
	path, err := Service{Name: r.Name}.logFile()
	if err != nil {
		return stderr
	}
	return rotating(stderr, path)
}

// rotating returns the file itself unless it is the one at path.
func rotating(file *os.File, path string) io.Writer {
	opened, errOpened := file.Stat()
	named, errNamed := os.Stat(path)
	if errOpened != nil || errNamed != nil || !os.SameFile(opened, named) {
		return file
	}
	log := rotatingLog{file, path}
	log.rotateIfFull() // a program that fails at each start fills the file without calling Write
	return log
}

// rotatingLog is a file that was opened for appending.
type rotatingLog struct {
	file *os.File
	path string
}

func (l rotatingLog) Write(line []byte) (int, error) {
	l.rotateIfFull()
	return l.file.Write(line)
}

// rotateIfFull copies the file and empties it. A rename would not do: the service
// manager opened the file, and our standard error would follow it to its new name.
func (l rotatingLog) rotateIfFull() {
	info, err := l.file.Stat()
	if err != nil || info.Size() <= maxLogBytes {
		return
	}
	// Failures have nowhere to be reported. If the copy fails, as on a full disk,
	// the new lines matter more than the old.
	_ = copyFile(l.path, l.path+".1")
	_ = os.Truncate(l.path, 0)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer target.Close()
	_, err = io.Copy(target, source)
	return err
}
