package doctor

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"codex-node/agent/config"
	"codex-node/agent/state"
	"codex-node/packaging/account"
)

// checkState returns what the state folder holds, and whether it could be read.
func (d *Doctor) checkState(dir string) (state.Saved, bool) {
	saved, err := state.Read(dir)
	if err == nil {
		d.proxies = saved.Proxies()
		choices := config.Choices{PlaintextThisRun: config.PlaintextFrom(d.getenv)}
		_, err = choices.Check(dir, saved.Settings)
		saved.Settings.AllowPlaintext = saved.Settings.AllowPlaintext || choices.PlaintextThisRun
	}
	if file, ok := errors.AsType[*state.FileError](err); ok {
		d.fail("state", file.Fix, "%s %s", file.Path, file.Problem)
		return saved, false
	}
	if err != nil {
		d.fail("state", "give that folder and its files to "+account.CurrentName(), "%v", err)
		return saved, false
	}
	if d.checkPrivate(dir) {
		d.pass("state", "%s", dir)
	}
	if saved.Credentials().DeviceToken == "" {
		d.fail("pairing", "get a code with `openclaw devices join-code`, then run: "+d.command("install")+" --pair CODE", "not paired")
	} else {
		d.pass("pairing", "node %s", saved.Identity.NodeID)
	}
	return saved, true
}

// checkPrivate reports whether other users are kept from the state files.
func (d *Doctor) checkPrivate(dir string) bool {
	if runtime.GOOS == "windows" {
		return true // there the mode says nothing, and files take the rights of their folder
	}
	const groupOrOthers, othersMayWrite = 0o077, 0o002
	private := true
	for _, name := range state.Files() {
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		if err == nil && info.Mode()&groupOrOthers != 0 {
			d.fail("state", "run: chmod 600 "+shellQuote(path), "%s is open to other users (mode %o)", path, info.Mode().Perm())
			private = false
		}
	}
	info, err := os.Stat(dir)
	if err == nil && info.Mode()&othersMayWrite != 0 {
		d.fail("state", "run: chmod 700 "+shellQuote(dir), "other users can replace the files in %s (mode %o)", dir, info.Mode().Perm())
		private = false
	}
	return private
}

func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
