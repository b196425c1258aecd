package assistant

import (
	"fmt"
	"slices"
	"strings"
)

// Level is how much the Gateway's assistant may use. Each includes those before it.
type Level int

// The levels.
const (
	Off     Level = iota
	Events        // the events tool
	Read          // the threads, read and search tools
	Control       // the commands that send to a thread and interrupt it
)

// LevelNames are the levels as people write them, lowest first.
func LevelNames() []string { return []string{"off", "events", "read", "control"} }

func (l Level) String() string { return LevelNames()[l] }

// MarshalText implements encoding.TextMarshaler.
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads a level in any letter case.
func (l *Level) UnmarshalText(name []byte) error {
	level := slices.Index(LevelNames(), strings.ToLower(strings.TrimSpace(string(name))))
	if level < 0 {
		return fmt.Errorf("there is no level %.40q; choose from %s", name, strings.Join(LevelNames(), ", "))
	}
	*l = Level(level)
	return nil
}
