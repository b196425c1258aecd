package instance

import (
	"os"
	"path/filepath"
	"runtime"
)

// CacheDir returns the folder for what can be made again, or "" if the user has none.
// The service and the user's shell must mean the same one, though only the shell may have
// XDG_CACHE_HOME, so the value that the service was installed with comes first.
func (p Places) CacheDir() string {
	parent := p.Defaults.Env["XDG_CACHE_HOME"]
	usesXDG := runtime.GOOS != "darwin" && runtime.GOOS != "windows"
	switch {
	case usesXDG && filepath.IsAbs(parent): // the service's own value stands
	case p.User != nil:
		parent = filepath.Join(p.User.Home, ".cache")
	case usesXDG && p.Service != nil && p.Service.System: // a system service never has the variable
		if home, err := os.UserHomeDir(); err == nil {
			parent = filepath.Join(home, ".cache")
		}
	default:
		parent, _ = os.UserCacheDir() // a search can do without
	}
	if parent == "" {
		return ""
	}
	return filepath.Join(parent, "codex-node")
}
