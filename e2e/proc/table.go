package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Entry is a live process, whoever started it.
type Entry struct {
	Pid       int
	Args, Env []string
}

// WithEnv lists the processes that were started with the given NAME=value. It
// reads /proc, and so finds none on systems other than Linux.
func WithEnv(setting string) []Entry {
	folders, _ := filepath.Glob("/proc/[0-9]*") // the pattern is valid
	var found []Entry
	for _, folder := range folders {
		if env := readList(folder + "/environ"); slices.Contains(env, setting) {
			pid, _ := strconv.Atoi(filepath.Base(folder)) // /proc names processes by number
			found = append(found, Entry{Pid: pid, Args: readList(folder + "/cmdline"), Env: env})
		}
	}
	return found
}

// Kill ends the process at once.
func (e Entry) Kill() {
	if process, err := os.FindProcess(e.Pid); err == nil {
		_ = process.Kill() // fails only when it has exited
	}
}

func readList(path string) []string {
	data, _ := os.ReadFile(path) // a process that has just gone has nothing to list
	return strings.Split(strings.TrimSuffix(string(data), "\x00"), "\x00")
}
