package process

import (
	"bytes"
	"os"
	"strconv"
)

func allProcesses() (pids []int) {
	entries, _ := os.ReadDir("/proc") // whatever was read is still worth having
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func isZombie(pid int) bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The state follows the program's name, which may itself hold a parenthesis.
	return bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" Z"))
}
