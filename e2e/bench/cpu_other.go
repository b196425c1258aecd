//go:build !linux

package main

import "time"

// cpuTime is never reached, since proc.Isolate refuses this system.
func cpuTime(int) time.Duration { return 0 }
