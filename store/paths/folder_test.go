package paths

import (
	"path/filepath"
	"runtime"
	"testing"
)

func TestFolder(t *testing.T) {
	onMac := runtime.GOOS == "darwin"
	for _, c := range []struct {
		recorded, typed string
		is, within      bool
	}{
		{"/home/dev/app", "/home/dev/app/", true, true},
		{"/home/dev/app/web", "/home/dev/app", false, true},
		{"/home/dev/app", "/", false, true},
		{"/home/dev/apple", "/home/dev/app", false, false},
		{"/home/dev/App", "/home/dev/app", onMac, onMac},
		{"/mnt/data/App", "/mnt/data/app", onMac, onMac},
		{"/home/dev/cafe\u0301", "/home/dev/caf\u00e9", true, true},
		{"/mnt/c/users/dev", "/mnt/c/Users/Dev", true, true},
		{"/Users/dev/Été/x", "/users/dev/été", false, true},
		{`\\?\C:\Users\Dev`, `c:/users/dev/`, true, true},
		{`C:\Users`, `c:\`, false, true},
		{`C:\Users`, `D:\Users`, false, false},
		{`\\?\UNC\nas\Share\App`, `\\NAS\share`, false, true},
		{`\\nas\share`, `/nas/share`, false, false},
		{`\\wsl$\Ubuntu\home\App`, `\\WSL$\ubuntu\home\App`, true, true},
		{`\\wsl.localhost\Ubuntu\home\App`, `\\wsl.localhost\Ubuntu\home\app`, false, false},
		{"", "/", false, false},
	} {
		recorded, typed := NewFolder(c.recorded), NewFolder(c.typed)
		if is, within := recorded.Is(typed), recorded.IsWithin(typed); is != c.is || within != c.within {
			t.Errorf("%s and %s: Is = %v, IsWithin = %v", c.recorded, c.typed, is, within)
		}
	}
}

func TestRelative(t *testing.T) {
	for _, c := range []struct{ folder, path, want string }{
		{"/w", "/w/a/b", "a/b"},
		{"/w/", "/w/./a", "a"},
		{"/w", "/work/a", "/work/a"},
		{"/w", "/w", "/w"},
		{"/w", "/w/../etc/hosts", "/w/../etc/hosts"},
		{"/w", `/w\a`, `/w\a`},
		{"/w", "w/a", "w/a"},
		{"/", "/etc/hosts", "/etc/hosts"},
		{"", "/a", "/a"},
		{"/Users/dev/Cafe\u0301", "/Users/dev/caf\u00e9/a", "a"},
		{`C:\w`, `C:\w\a\b`, `a\b`},
		{`c:\Work`, `C:/work/a/B`, `a/B`},
		{`C:\w`, `\\?\C:\w\a`, `a`},
		{`C:\w`, `D:\w\a`, `D:\w\a`},
		{`\\nas\share`, `\\?\UNC\NAS\share\a`, `a`},
	} {
		if got := Relative(c.folder, c.path); filepath.ToSlash(got) != filepath.ToSlash(c.want) {
			t.Errorf("%s in %s: got %s", c.path, c.folder, got)
		}
	}
}
