package packaging

import (
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"strings"
)

const launchdTemplate = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- %[1]s -->
<plist version="1.0">
<dict>
  <key>Label</key><string>%[2]s</string>
  <key>ProgramArguments</key>
  <array>
%[3]s  </array>
  <key>EnvironmentVariables</key>
  <dict>
%[4]s  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><true/>
  <key>ThrottleInterval</key><integer>%[5]d</integer>
  <key>ExitTimeOut</key><integer>%[6]d</integer>
  <!-- The node ends its own terminals. Codex's shared daemon must outlive it. -->
  <key>AbandonProcessGroup</key><true/>
  <!-- Otherwise launchd throttles the terminals as background work. -->
  <key>ProcessType</key><string>Interactive</string>
  <key>StandardOutPath</key><string>%[7]s</string>
  <key>StandardErrorPath</key><string>%[7]s</string>
</dict>
</plist>
`

func launchdPlist(label, logFile string, d Definition) string {
	var args, env strings.Builder
	for _, arg := range d.command() {
		fmt.Fprintf(&args, "    <string>%s</string>\n", xmlText(arg))
	}
	for _, name := range d.envNames() {
		fmt.Fprintf(&env, "    <key>%s</key><string>%s</string>\n", xmlText(name), xmlText(d.Env[name]))
	}
	return fmt.Sprintf(launchdTemplate, formatMark, xmlText(label), &args, &env, restartSeconds, stopSeconds, xmlText(logFile))
}

// xmlText escapes the text of an element. Definition.validate has ruled out the
// characters for which XML and HTML differ.
func xmlText(text string) string { return html.EscapeString(text) }

// plistValue is any element of a property list. In a dict, keys and values alternate.
type plistValue struct {
	Text     string       `xml:",chardata"`
	Children []plistValue `xml:",any"`
}

func (v plistValue) entries() map[string]plistValue {
	entries := map[string]plistValue{}
	for i := 0; i+1 < len(v.Children); i += 2 {
		entries[v.Children[i].Text] = v.Children[i+1]
	}
	return entries
}

func parseLaunchdPlist(text string) (Definition, error) {
	var plist struct {
		Dict plistValue `xml:"dict"`
	}
	if err := xml.Unmarshal([]byte(text), &plist); err != nil {
		return Definition{}, err
	}
	job := plist.Dict.entries()
	command := job["ProgramArguments"].Children
	if len(command) == 0 {
		return Definition{}, errors.New("it has no ProgramArguments")
	}
	d := Definition{Program: command[0].Text, Env: map[string]string{}}
	for _, arg := range command[1:] {
		d.Args = append(d.Args, arg.Text)
	}
	for name, value := range job["EnvironmentVariables"].entries() {
		d.Env[name] = value.Text
	}
	return d, nil
}
