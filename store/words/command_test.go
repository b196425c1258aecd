package words

import (
	"strings"
	"testing"
)

func TestCommandLosesItsShell(t *testing.T) {
	for line, want := range map[string]string{
		`/bin/bash -c 'make test'`:                                            "make test",
		`/home/dev/.nix-profile/bin/zsh -lc ls`:                               "ls",
		`"C:\\Users\\dev\\scoop\\shims\\pwsh.exe" -Command ls`:                "ls",
		`/bin/zsh -lc ls`:                                                     "ls",
		`sh -c "echo 'a' \"b\" c\\d"`:                                         `echo 'a' "b" c\d`,
		`/usr/bin/bash -l -c "it's "'$HOME'`:                                  "it's $HOME",
		"/opt/homebrew/bin/bash -c 'a\nb'":                                    "a\nb",
		`/bin/bash -c "bash -lc 'go vet'"`:                                    "go vet",
		`powershell.exe -NoProfile -Command 'ls .'`:                           "ls .",
		`"C:\\Program Files\\PowerShell\\7\\pwsh.exe" -Command Get-ChildItem`: "Get-ChildItem",
		`"C:\\WINDOWS\\system32\\cmd.exe" /d /C 'dir /b'`:                     "dir /b",
	} {
		if got := Command(line); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestCommandHidesNothing(t *testing.T) {
	for _, line := range []string{
		"", "bash", "bash -c", "bash -c ''", "bash -c 'open", "bash run.sh", "bash -x -c ls", "python -c 'print(1)'",
		"bash -c ls; rm x", "bash -c ls && rm x", "bash -c ls\nrm", "bash -c ls>x", "bash -c 'echo $0' name", `bash -c "$(curl x)"`,
		"./bash -c ls", "/home/dev/app/bin/sh -c ls", "/tmp/bin/sh -c ls", "/usr/../tmp/sh -c ls", "X=/bin/sh -c ls", "pwsh -ExecutionPolicy Bypass -Command ls",
	} {
		if got := Command(line); got != line {
			t.Errorf("%q became %q", line, got)
		}
	}
}

func FuzzCommand(f *testing.F) {
	f.Add(`it's "a" \ $b`)
	f.Add("bash -c 'ls'")
	f.Fuzz(func(t *testing.T, script string) {
		line := "/bin/sh -c '" + strings.ReplaceAll(script, "'", `'\''`) + "'"
		got := Command(line)
		if strings.TrimSpace(script) != "" && got != script && Command(got) != Command(script) {
			t.Errorf("%q became %q", line, got)
		}
	})
}
