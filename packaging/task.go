package packaging

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// SuperviseVerb is the argument with which a Scheduled Task starts the program,
// followed by the service's name. The program answers it by calling Supervise.
//
// A task has no environment and no log, expands %NAME% in its arguments, and
// restarts nothing sooner than after a minute. So the command travels as JSON in
// the task's Documentation element, and Supervise makes up for the rest. The Data
// element cannot hold it: Task Scheduler's schema allows no text there.
const SuperviseVerb = "supervise"

// A headless conhost gives the program a console without a window.
const taskTemplate = `<?xml version="1.0" ?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo>
    <Description>%[1]s</Description>
    <Source>%[2]s</Source>
    <Documentation>%[4]s</Documentation>
  </RegistrationInfo>
  <Triggers>
    <LogonTrigger><Enabled>true</Enabled><UserId>%[3]s</UserId></LogonTrigger>
  </Triggers>
  <Principals>
    <Principal id="Author">
      <UserId>%[3]s</UserId>
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <IdleSettings><StopOnIdleEnd>false</StopOnIdleEnd></IdleSettings>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
    <RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
  </Settings>
  <Actions Context="Author">
    <Exec>
      <Command>%%SystemRoot%%\System32\conhost.exe</Command>
      <Arguments>--headless "%[5]s" %[6]s %[7]s</Arguments>
    </Exec>
  </Actions>
</Task>
`

func scheduledTask(name, account string, d Definition) (string, error) {
	command, err := json.Marshal(d, json.Deterministic(true), jsontext.EscapeForHTML(true))
	if err != nil {
		return "", err
	}
	// The JSON has no <, > or & left, and stays readable without more escapes.
	return fmt.Sprintf(taskTemplate, xmlText(d.Description), formatMark, xmlText(account),
		command, xmlText(d.Program), SuperviseVerb, xmlText(name)), nil
}

func parseScheduledTask(text string) (Definition, error) {
	var task struct {
		Documentation string `xml:"RegistrationInfo>Documentation"`
		// Data is where the first release put the command.
		Data string
	}
	var d Definition
	if err := xml.NewDecoder(strings.NewReader(text)).Decode(&task); err != nil {
		return d, err
	}
	if err := json.Unmarshal([]byte(cmp.Or(task.Documentation, task.Data)), &d); err != nil {
		return d, fmt.Errorf("the command in it: %w", err)
	}
	return d, nil
}
