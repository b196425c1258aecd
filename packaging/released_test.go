package packaging

import (
	"embed"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// These files are as the first release wrote them, and are never updated. The
// scripts of cmd/codex-node run, reinstall and remove the units. They are embedded
// so that the test also runs under Wine, away from this folder.
//
//go:embed testdata/format1
var released embed.FS

func TestReleasedDefinitionsAreRead(t *testing.T) {
	const nodeDescription = "Codex threads for the OpenClaw Gateway"
	const relayDescription = "Relay from codex-node nodes to the OpenClaw Gateway"
	relayArgs := func(stateDir string) []string {
		return []string{"relay", "--listen", "127.0.0.1:18790", "--gateway", "ws://127.0.0.1:18789", "--state-dir", stateDir}
	}
	node := Definition{
		Program: "/usr/bin/codex-node",
		Args:    []string{"run", "--codex-home", "/home/dev/R&D $work 100%", "--state-dir", "/home/dev/node state", "--codex", "/opt/codex/codex"},
		Env:     map[string]string{"PATH": "/opt/codex:/usr/bin:/bin", "NO_PROXY": "localhost,.example"},
	}
	relay := Definition{Program: "/usr/bin/codex-node", Args: relayArgs("/home/dev/node state")}
	windowsNode := Definition{
		Program: `C:\Tools\codex-node.exe`,
		Args:    []string{"run", "--codex-home", `C:\Users\dev\R&D $work 100%`, "--state-dir", `C:\Users\dev\node state`, "--codex", `C:\Tools\codex.exe`},
		Env:     map[string]string{"PATH": `C:\Tools;C:\Windows`, "NO_PROXY": "localhost,.example"},
	}
	windowsRelay := Definition{Program: `C:\Tools\codex-node.exe`, Args: relayArgs(`C:\Users\dev\node state`)}

	for _, c := range []struct {
		file              string
		parse             func(string) (Definition, error)
		want              Definition
		description, user string
	}{
		{"node-user.service", parseSystemdUnit, node, nodeDescription, ""},
		{"node-system.service", parseSystemdUnit, node, nodeDescription, "dev"},
		{"relay-user.service", parseSystemdUnit, relay, relayDescription, ""},
		{"relay-system.service", parseSystemdUnit, relay, relayDescription, "dev"},
		{"node.plist", parseLaunchdPlist, node, "", ""},
		{"relay.plist", parseLaunchdPlist, relay, "", ""},
		{"node-task.xml", parseScheduledTask, windowsNode, nodeDescription, ""},
		{"relay-task.xml", parseScheduledTask, windowsRelay, relayDescription, ""},
	} {
		t.Run(c.file, func(t *testing.T) {
			text, err := released.ReadFile("testdata/format1/" + c.file)
			if err != nil {
				t.Fatal(err)
			}
			got, err := c.parse(string(text))
			c.want.Description, c.want.User = c.description, c.user
			if diff := cmp.Diff(c.want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
				t.Errorf("error: %v\n%s", err, diff)
			}
			if installed := (Installed{Text: string(text)}); installed.Foreign() {
				t.Error("install would refuse to replace it")
			}
			name := Node.Name
			if strings.HasPrefix(c.file, "relay") {
				name = Relay.Name
			}
			// A launchd agent is managed by its label, and a task starts its supervisor by name.
			for extension, mark := range map[string]string{
				".plist": "<key>Label</key><string>" + name + "</string>",
				".xml":   " " + SuperviseVerb + " " + name + "</Arguments>",
			} {
				if filepath.Ext(c.file) == extension && !strings.Contains(string(text), mark) {
					t.Errorf("it lacks %s", mark)
				}
			}
		})
	}
}
