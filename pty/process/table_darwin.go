package process

import "golang.org/x/sys/unix"

// zombieState is SZOMB in sys/proc.h.
const zombieState = 5

func allProcesses() (pids []int) {
	table, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range table {
		pids = append(pids, int(table[i].Proc.P_pid))
	}
	return pids
}

func isZombie(pid int) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_stat == zombieState
}
