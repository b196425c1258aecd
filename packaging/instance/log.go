package instance

import (
	"fmt"
	"log/slog"
	"strings"
)

// LogVariable names the least level that the node and the relay log.
const LogVariable = "CODEX_NODE_LOG"

// LogLevel reads the value of LogVariable. Without one the level is info.
func LogLevel(value string) (slog.Level, error) {
	var level slog.Level
	name := strings.TrimSpace(value)
	if name == "" {
		return slog.LevelInfo, nil
	}
	if err := level.UnmarshalText([]byte(name)); err != nil {
		return level, fmt.Errorf("%s is %q; set it to debug, info, warn or error", LogVariable, value)
	}
	return level, nil
}
