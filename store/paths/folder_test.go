package paths

import (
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
