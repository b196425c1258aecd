package pty

import "codex-node/pty/process"

// Deprecated: use process.Command.
type Command = process.Command

// Deprecated: use process.Run.
var RunPiped = process.Run
