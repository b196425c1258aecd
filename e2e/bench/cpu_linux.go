package main

import (
	"time"

	"golang.org/x/sys/unix"
)

// cpuTime reads a process's CPU clock, which is far finer than the ticks in /proc.
func cpuTime(pid int) time.Duration {
	const schedulerClock = 2 // as clock_getcpuclockid(3) chooses
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|schedulerClock), &used) // a process that has gone counts in its parent's time
	return time.Duration(used.Nano())
}
