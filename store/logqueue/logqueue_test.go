package logqueue

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
)

func TestAStuckLogBlocksNobodyAndKeepsItsFirstLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		log, stop := New(slog.New(slog.NewTextHandler(writer, nil)))
		log.Debug("below the level")
		for i := range 2 * maxLines {
			log.With("a", 1).WithGroup("g").Info("line", "n", i)
			synctest.Wait()
		}
		stop()

		go func() {
			synctest.Wait()
			writer.Close()
		}()
		written, _ := io.ReadAll(reader)
		lines := strings.Split(strings.TrimSpace(string(written)), "\n")
		if len(lines) != maxLines+1 { // one was being written
			t.Errorf("%d lines were kept", len(lines))
		}
		for i, line := range lines {
			if !strings.HasSuffix(line, fmt.Sprintf("msg=line a=1 g.n=%d", i)) {
				t.Fatalf("line %d is %q", i, line)
			}
		}
	})
}
