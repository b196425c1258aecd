// Package jsoncut is the old name of a part of rawjson.
package jsoncut

import "codex-node/store/rawjson"

// Deprecated: use rawjson.
var (
	Fit       = rawjson.Fit
	NewStream = rawjson.NewStream
)

// Deprecated: use rawjson.
type Stream = rawjson.Stream
