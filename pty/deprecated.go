// Package pty runs programs on pseudo-terminals.
package pty

import "codex-node/pty/process"

// Size is a terminal's size in cells.
type Size struct{ Cols, Rows int }

// Exit is how a program ended.
type Exit = process.Exit

// Deprecated: use process.Command.
type Command = process.Command

// Deprecated: use process.Run.
var RunPiped = process.Run
