package main

// This file is added to each package whose tests run under Wine, under that package's name.

import _ "unsafe" // for go:linkname

// Wine 8 lacks the call with which os.RemoveAll deletes a file, so every t.TempDir
// would fail its test. This switch of Go's own makes it use the older call.
//
//go:linkname useOlderDelete internal/syscall/windows.TestDeleteatFallback
var useOlderDelete bool

func init() { useOlderDelete = true }
