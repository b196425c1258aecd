package packaging

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// analyze has systemd itself check some units, and returns its account of each.
func analyze(t *testing.T, scope string, units map[string]string) (map[string]string, error) {
	t.Helper()
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal(err)
		}
		t.Skip(err)
	}
	dir := t.TempDir()
	cmd := exec.Command("systemd-analyze", scope, "verify", "--recursive-errors=no", "--man=no")
	cmd.Env = append(os.Environ(), "SYSTEMD_LOG_LEVEL=debug", "SYSTEMD_LOG_TARGET=console", "XDG_RUNTIME_DIR="+dir, "HOME="+dir)
	for name, unit := range units {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(unit), 0o644); err != nil {
			t.Fatal(err)
		}
		cmd.Args = append(cmd.Args, path)
	}
	output, err := cmd.Output()
	accounts := map[string]string{}
	for account := range strings.SplitSeq(string(output), "-> Unit ") {
		name, _, _ := strings.Cut(account, ":")
		accounts[name] = account
	}
	return accounts, err
}

func settings(account, name string) (values []string) {
	for _, match := range regexp.MustCompile(`(?m)^\t+`+name+`: (.*)$`).FindAllStringSubmatch(account, -1) {
		values = append(values, match[1])
	}
	return values
}

func TestSystemdReadsWhatWasMeant(t *testing.T) {
	for scope, user := range map[string]string{"--user": "", "--system": "nobody"} {
		t.Run(scope, func(t *testing.T) {
			definitions, units := map[string]Definition{}, map[string]string{}
			for i, name := range awkwardNames {
				d := definitionWith(name)
				d.Description, d.User = "100% of a test", user
				// Run, it prints its arguments.
				d.Program = filepath.Join(t.TempDir(), name, "codex-node")
				if err := os.MkdirAll(filepath.Dir(d.Program), 0o755); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(d.Program, []byte("#!/bin/sh\nprintf '%s\\n' \"$0\" \"$@\"\n"), 0o755); err != nil {
					t.Fatal(err)
				}
				unit := fmt.Sprintf("case%d.service", i)
				definitions[unit], units[unit] = d, systemdUnit(d)
			}
			accounts, err := analyze(t, scope, units)
			if err != nil {
				t.Fatalf("systemd-analyze verify: %v", err)
			}
			for unit, d := range definitions {
				checkAccount(t, d, accounts[unit])
			}
		})
	}
}

func checkAccount(t *testing.T, d Definition, account string) {
	t.Helper()
	command := splitUnitWords(strings.Join(settings(account, "Command Line"), " "))
	for i, arg := range command[1:] {
		// At start systemd takes $$ for $, and any other $ for a variable.
		if strings.Contains(strings.ReplaceAll(arg, "$$", ""), "$") {
			t.Errorf("systemd would expand %q", arg)
		}
		command[i+1] = strings.ReplaceAll(arg, "$$", "$")
	}
	output, err := exec.Command(command[0], command[1:]...).Output()
	if want := strings.Join(d.command(), "\n") + "\n"; err != nil || string(output) != want {
		t.Errorf("the program saw\n%s(%v), want\n%s", output, err, want)
	}
	for name, want := range map[string][]string{
		"Environment": {"CODEX_SQLITE_HOME=" + d.Env["CODEX_SQLITE_HOME"], "PATH=" + d.Env["PATH"]},
		"Description": {d.Description}, "User": strings.Fields(d.User),
		"Restart": {"always"}, "RestartSec": {"2s"}, "KillMode": {"process"},
	} {
		if got := settings(account, name); !slices.Equal(got, want) {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestVerifyNoticesAMistake(t *testing.T) {
	unit := strings.Replace(systemdUnit(Definition{Program: "/bin/sh"}), "KillMode", "KilMode", 1)
	if _, err := analyze(t, "--user", map[string]string{"misspelt.service": unit}); err == nil {
		t.Error("a misspelt key passed, so the check of our units proves nothing")
	}
}

func TestUnitsStartAtBoot(t *testing.T) {
	for user, want := range map[string]string{"": "default.target", "dev": "multi-user.target"} {
		if unit := systemdUnit(Definition{Program: "/bin/sh", User: user}); !strings.HasSuffix(unit, "[Install]\nWantedBy="+want+"\n") {
			t.Errorf("want %s in\n%s", want, unit)
		}
	}
}
