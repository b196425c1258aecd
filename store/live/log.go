package live

import (
	"context"
	"errors"
	"fmt"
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
func CheckLog(ctx context.Context, databaseDir string, turn Turn, holder Holder) Evidence {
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
	if runner == holder.PID {
		return HoldersTurn
	}

	// The turn counts as abandoned only if the holder has logged something since the turn
	// last wrote. That shows that the log knows the holder by the same pid as we do, which
	// is not so in a container, and that the holder's earlier rows have all been written.
	// If no row names the turn, the later row must also be a request to resume a thread.
	query := `SELECT 1 FROM logs WHERE thread_id IS NULL AND process_uuid > ? AND process_uuid < ?
		AND (ts, ts_nanos) > (?, ?) AND ts <= ?`
	if runner == 0 {
		query += ` AND feedback_log_body LIKE 'app-server request: thread/resume %'`
	}
	// It is not abandoned if a row of the holder's names the turn, or names the thread
	// and dates from while the turn was writing.
	query += ` AND NOT EXISTS (SELECT 1 FROM logs WHERE thread_id = ? AND process_uuid > ?1 AND process_uuid < ?2
		AND (instr(feedback_log_body, ?) > 0 OR ts BETWEEN ? AND ?3)) LIMIT 1`
	first, last := fmt.Sprintf("pid:%d:", holder.PID), fmt.Sprintf("pid:%d;", holder.PID) // ";" follows ":"
	evidence := NoEvidence
	_ = log.Query(ctx, func(sqlite.Row) { evidence = AbandonedTurn }, query,
		first, last, turn.WrittenAt.Unix(), int64(turn.WrittenAt.Nanosecond()), time.Now().Unix(),
		turn.ThreadID, turn.ID, turn.StartedAt.Unix())
	return evidence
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
