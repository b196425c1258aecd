package node

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"codex-node/e2e/proc"
)

// IsWatching is nil once `codex-node watch` watches files. It prints nothing to say so.
func IsWatching(watch *proc.Process) error {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", watch.Pid())) // the pattern is valid
	for _, path := range descriptors {
		if info, _ := os.ReadFile(path); strings.Contains(string(info), "inotify wd:") {
			return nil
		}
	}
	return errors.New("it watches no file yet")
}
