package packaging

import (
	"encoding/xml"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// awkwardNames mean something to at least one of the formats.
var awkwardNames = []string{
	"plain", "two words", " edges ", "100%", "%h", "%%", "%PATH%", "$HOME", "${HOME}", "$$", "$", `"double"`, "it's",
	`back\slash`, `ends\`, `\x41`, "a;b", ";", "#hash", "a=b", "<b>&amp;", "]]>", "--", "{{Path}}", "日本語 é 😀", "ends\u00a0", "*?[x]",
}

func definitionWith(name string) Definition {
	return Definition{
		Program: "/opt/" + name + "/codex-node",
		Args:    []string{"run", "--codex-home", "/home/" + name, name, ""},
		Env:     map[string]string{"PATH": "/" + name + "/bin:/usr/bin", "CODEX_SQLITE_HOME": name},
	}
}

func randomName(random *rand.Rand) string {
	var name strings.Builder
	for range 1 + random.IntN(4) {
		name.WriteString(awkwardNames[random.IntN(len(awkwardNames))])
	}
	return name.String()
}

func checkReadsBack(t *testing.T, want Definition) {
	t.Helper()
	task, err := scheduledTask("codex-node", "S-1-5-21-1", want)
	if err != nil {
		t.Fatal(err)
	}
	for _, format := range []struct {
		text  string
		parse func(string) (Definition, error)
	}{
		{systemdUnit(want), parseSystemdUnit},
		{launchdPlist("codex-node", want.Program+".log", want), parseLaunchdPlist},
		{task, parseScheduledTask},
	} {
		got, err := format.parse(format.text)
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("reading back\n%s\nerror: %v\n%s", format.text, err, diff)
		}
	}
}

func TestDefinitionsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 1))
	for range 300 {
		checkReadsBack(t, definitionWith(randomName(random)))
	}
}

func FuzzDefinitions(f *testing.F) {
	for _, name := range awkwardNames {
		f.Add(name)
	}
	f.Add("ExecStart=\"/a\\\nb 'c")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parseSystemdUnit(text) // must not panic
		if d := definitionWith(text); d.validate() == nil {
			checkReadsBack(t, d)
		}
	})
}

func TestTextThatWouldAddALineIsRefused(t *testing.T) {
	for _, name := range []string{"a\nExecStartPre=/bin/false", "a\rb", "a\x00b", "a\tb", "\x1b[0m", "\xff", "\uffff"} {
		for place, d := range map[string]Definition{
			"program": {Program: name}, "argument": {Args: []string{name}}, "user": {User: name}, "variable": {Env: map[string]string{"PATH": name}},
		} {
			if _, err := (Service{Name: "codex-node"}).Render(d); err == nil || !strings.Contains(err.Error(), "control character") {
				t.Errorf("%q as the %s: got %v", name, place, err)
			}
		}
	}
}

func TestUnitEditedByHand(t *testing.T) {
	got, err := parseSystemdUnit("\uFEFF[Service]\r\n#ExecStart=/old\r\nExecStart = '/new place/codex-node' run \\\r\n  --state-dir /s\r\n" +
		"Environment=A=1 \"B=2 3\" C=\"4 5\"\r\nUser=dev\r\n")
	want := Definition{
		Program: "/new place/codex-node", Args: []string{"run", "--state-dir", "/s"},
		Env: map[string]string{"A": "1", "B": "2 3", "C": "4 5"}, User: "dev",
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error: %v\n%s", err, diff)
	}
	if got.Flag("--state-dir") != "/s" || got.Flag("/s") != "" || got.Flag("--codex") != "" {
		t.Errorf("Flag misreads %q", got.Args)
	}
}

func TestDamagedDefinitionsAreErrors(t *testing.T) {
	for name, parse := range map[string]func(string) (Definition, error){
		"unit": parseSystemdUnit, "plist": parseLaunchdPlist, "task": parseScheduledTask,
	} {
		for _, text := range []string{"", "[Service]\nExecStart=\n", "<plist><dict>", "<Task><dict/></Task>"} {
			if d, err := parse(text); err == nil {
				t.Errorf("%q as a %s gave %+v", text, name, d)
			}
		}
	}
}

func TestLaunchdAgentKeepsRunningAndSparesTheDaemon(t *testing.T) {
	type element struct {
		XMLName xml.Name
		Text    string `xml:",chardata"`
	}
	var plist struct {
		Dict struct {
			Elements []element `xml:",any"`
		} `xml:"dict"`
	}
	if err := xml.Unmarshal([]byte(launchdPlist("codex-node", "/Users/a&b/Library/Logs/codex-node.log", definitionWith("x"))), &plist); err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for elements := plist.Dict.Elements; len(elements) > 1; elements = elements[2:] {
		got[elements[0].Text] = elements[1].XMLName.Local + " " + elements[1].Text
	}
	for key, want := range map[string]string{
		"Label": "string codex-node", "RunAtLoad": "true ", "KeepAlive": "true ", "AbandonProcessGroup": "true ",
		"ThrottleInterval": "integer 2", "StandardErrorPath": "string /Users/a&b/Library/Logs/codex-node.log",
	} {
		if got[key] != want {
			t.Errorf("%s is %q, want %q", key, got[key], want)
		}
	}
}

func TestScheduledTaskRunsAsTheUserWithoutLimits(t *testing.T) {
	type task struct {
		Trigger     string `xml:"Triggers>LogonTrigger>UserId"`
		User        string `xml:"Principals>Principal>UserId"`
		RunLevel    string `xml:"Principals>Principal>RunLevel"`
		TimeLimit   string `xml:"Settings>ExecutionTimeLimit"`
		BatteryBar  string `xml:"Settings>DisallowStartIfOnBatteries"`
		BatteryStop string `xml:"Settings>StopIfGoingOnBatteries"`
		Retry       string `xml:"Settings>RestartOnFailure>Interval"`
		Command     string `xml:"Actions>Exec>Command"`
		Arguments   string `xml:"Actions>Exec>Arguments"`
		// The schema wants a declared element in Data, and no text, so there must be none.
		Data *string
	}
	text, err := scheduledTask("codex-node", "S-1-5-21-7", Definition{Program: `C:\R&D tools\codex-node.exe`, Args: []string{"%TEMP%"}})
	if err != nil {
		t.Fatal(err)
	}
	var got task
	if err := xml.Unmarshal([]byte(text), &got); err != nil {
		t.Fatal(err)
	}
	want := task{
		Trigger: "S-1-5-21-7", User: "S-1-5-21-7", RunLevel: "LeastPrivilege",
		TimeLimit: "PT0S", BatteryBar: "false", BatteryStop: "false", Retry: "PT1M",
		Command: `%SystemRoot%\System32\conhost.exe`, Arguments: `--headless "C:\R&D tools\codex-node.exe" supervise codex-node`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
