package live

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"codex-node/store/sqlite"
)

// logFile is Codex's log. Each row names its process as "pid:PID:UUID". A process adds
// its rows in order, up to 10 s late, so one that is killed loses its last.
const logFile = "logs_2.sqlite"

// Evidence says whether a thread's unfinished turn belongs to the process that holds the thread.
type Evidence int

// The kinds of evidence.
const (
	NoEvidence Evidence = iota
	HoldersTurn
	AbandonedTurn
)

// Turn is an unfinished turn.
type Turn struct {
	ThreadID, ID string
	// WrittenAt is when it last wrote to its rollout.
	StartedAt, WrittenAt time.Time
}

// CheckLog looks in Codex's log, in the folder of its databases, for who ran a turn.
// Nothing else tells: opening a thread after a crash writes nothing, and reuses the lock
// file untouched. What cannot be read is no evidence.
func CheckLog(ctx context.Context, proc fs.FS, databaseDir string, turn Turn, holder Holder) Evidence {
	if turn.ID == "" {
		return NoEvidence
	}
	file := sqlite.New("logs")
	defer file.Close()
	log, err := file.Refresh(ctx, filepath.Join(databaseDir, logFile))
	if err != nil || !log.Ready {
		return NoEvidence
	}
	runner := 0
	const byTurn = `SELECT process_uuid FROM logs WHERE thread_id = ? AND instr(feedback_log_body, ?) > 0 ORDER BY id LIMIT 1`
	if log.Query(ctx, func(row sqlite.Row) { runner = loggedPID(row.Text(0)) }, byTurn, turn.ThreadID, turn.ID) != nil {
		return NoEvidence
	}
	if holder.PID == 0 {
		return judgeByRunner(runner)
	}
	pid := ownPID(proc, holder.PID)
	if runner == pid {
		return HoldersTurn
	}
	if runner != 0 {
		return AbandonedTurn
	}

	// No row names the turn: it is young, or its Codex was killed when it was. It counts as
	// abandoned if the holder has resumed a thread since the turn last wrote, which shows
	// that the holder's earlier rows have all been written, and none of those names the
	// thread and dates from while the turn was writing.
	const query = `SELECT 1 FROM logs WHERE thread_id IS NULL AND process_uuid > ? AND process_uuid < ?
		AND (ts, ts_nanos) > (?, ?) AND ts <= ? AND feedback_log_body LIKE 'app-server request: thread/resume %'
		AND NOT EXISTS (SELECT 1 FROM logs WHERE thread_id = ? AND process_uuid > ?1 AND process_uuid < ?2
		AND (instr(feedback_log_body, ?) > 0 OR ts BETWEEN ? AND ?3)) LIMIT 1`
	first, last := fmt.Sprintf("pid:%d:", pid), fmt.Sprintf("pid:%d;", pid) // ";" follows ":"
	evidence := NoEvidence
	_ = log.Query(ctx, func(sqlite.Row) { evidence = AbandonedTurn }, query,
		first, last, turn.WrittenAt.Unix(), int64(turn.WrittenAt.Nanosecond()), time.Now().Unix(),
		turn.ThreadID, turn.ID, turn.StartedAt.Unix())
	return evidence
}

// ownPID returns the number by which a process knows itself, and so names itself in the
// log. In a container that is not the one that we see.
func ownPID(proc fs.FS, pid int) int {
	status, _ := fs.ReadFile(proc, strconv.Itoa(pid)+"/status") // only Linux has it
	for line := range strings.Lines(string(status)) {
		if !strings.HasPrefix(line, "NSpid:") {
			continue
		}
		fields := strings.Fields(line) // the innermost namespace comes last
		if own, err := strconv.Atoi(fields[len(fields)-1]); err == nil {
			return own
		}
	}
	return pid
}

// judgeByRunner is for systems that do not tell which process holds a lock. runner is
// the process that the log names for the turn, or 0.
func judgeByRunner(runner int) Evidence {
	switch {
	case runner == 0:
		return NoEvidence
	case exists(runner):
		return HoldersTurn
	default:
		return AbandonedTurn
	}
}

// loggedPID is 0 for a process that is named in some other way.
func loggedPID(process string) int {
	digits, _, _ := strings.Cut(strings.TrimPrefix(process, "pid:"), ":")
	pid, _ := strconv.Atoi(digits)
	return max(pid, 0)
}

// exists reports whether a process is running. It is true if there is no telling.
func exists(pid int) bool {
	process, err := os.FindProcess(pid)
	if runtime.GOOS == "windows" && err != nil {
		const invalidParameter = syscall.Errno(87) // how Windows says that no process has the number
		return !errors.Is(err, invalidParameter)
	}
	if err != nil {
		return true
	}
	defer process.Release() //nolint:errcheck // it only frees a handle
	return !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
