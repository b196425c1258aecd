package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"codex-node/e2e/peers"
	"codex-node/e2e/proc"
)

const (
	// memoryPoll is how often the memory of a node's processes is added up.
	memoryPoll = 50 * time.Millisecond
	// clockTick is the unit of the times in /proc.
	clockTick = 10 * time.Millisecond
)

// The fields of /proc/PID/stat, counted from the one after the program's name.
const (
	parentField         = 1
	childrenUserField   = 13
	childrenSystemField = 14
	residentField       = 21
)

// A footprint is what a process and all its descendants use.
type footprint struct {
	resident float64 // MiB
	cpu      time.Duration
}

func usageOf(root int) (total footprint) {
	own, children := map[int]footprint{}, map[int][]int{}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is valid
	for _, path := range paths {
		data, _ := os.ReadFile(path) // a process that has just gone has no fields
		fields := strings.Fields(string(data[strings.LastIndexByte(string(data), ')')+1:]))
		if len(fields) <= residentField {
			continue
		}
		pid, parent := number(filepath.Base(filepath.Dir(path))), number(fields[parentField])
		children[parent] = append(children[parent], pid)
		own[pid] = footprint{
			resident: float64(number(fields[residentField])*os.Getpagesize()) / (1 << 20),
			cpu:      time.Duration(number(fields[childrenUserField])+number(fields[childrenSystemField])) * clockTick,
		}
	}
	for family := []int{root}; len(family) > 0; family = append(family[1:], children[family[0]]...) {
		total.resident += own[family[0]].resident
		total.cpu += own[family[0]].cpu + cpuTime(family[0])
	}
	return total
}

// ownPeak is the most memory, in MiB, that one process has ever had resident.
func ownPeak(pid int) float64 {
	return float64(number(procValue(fmt.Sprintf("/proc/%d/status", pid), `VmHWM:\s*(\d+)`))) / (1 << 10)
}

// watchMemory follows a process and its descendants until the function that it
// returns is called for their peak. The first one's own peak is exact. A short
// one of the others' may fall between two looks, which favours the stock node.
func watchMemory(root int) (stop func() float64) {
	done, peak := make(chan struct{}), make(chan float64)
	go func() {
		for most := 0.0; ; {
			most = max(most, usageOf(root).resident)
			select {
			case <-time.After(memoryPoll):
			case <-done:
				peak <- max(most, ownPeak(root))
				return
			}
		}
	}()
	return func() float64 {
		close(done)
		return <-peak
	}
}

// settle waits for the end of what a node does in the background after it
// starts, which would slow its answers.
func settle(ctx context.Context, node *proc.Process) error {
	const span = time.Second
	return node.Until(ctx, func() error {
		used, err := cpuDuring(ctx, node, 0, span)
		if used > span/50 {
			return fmt.Errorf("it still uses %v of CPU in %v", used, span)
		}
		return err
	})
}

// cpuDuring waits for delay, then returns the CPU time that the node uses in span.
func cpuDuring(ctx context.Context, node *proc.Process, delay, span time.Duration) (time.Duration, error) {
	var used [2]time.Duration
	for i, wait := range []time.Duration{delay, span} {
		select {
		case <-time.After(wait):
			used[i] = usageOf(node.Pid()).cpu
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return used[1] - used[0], nil
}

func describeMachine() string {
	return fmt.Sprintf("%s, %d cores, %d GiB, Linux %s, load %s at the start. Built with %s. OpenClaw %s, Codex %s. Figures are medians.",
		procValue("/proc/cpuinfo", `model name\s*: (.*)`), runtime.NumCPU(), number(procValue("/proc/meminfo", `MemTotal:\s*(\d+)`))>>20,
		procValue("/proc/sys/kernel/osrelease", `([\d.]+)`), procValue("/proc/loadavg", `(\S+)`),
		runtime.Version(), peers.GatewayVersion, peers.CodexVersion)
}

// procValue returns what the expression's group matches in a file.
func procValue(path, expression string) string {
	data, _ := os.ReadFile(path) // then nothing matches
	if match := regexp.MustCompile(expression).FindSubmatch(data); match != nil {
		return string(match[1])
	}
	return "unknown"
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // the kernel wrote them
	return n
}
