// Command schtasks stands in for Task Scheduler, since Wine's runs no task. As there,
// ending the task ends only its first process, for which this program stands in too.
package main

import (
	"encoding/xml"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

const pidFile = `C:\task.pid`

func main() {
	switch os.Args[1] {
	case "/Run":
		self, err := os.Executable()
		check(err)
		host := exec.Command(self, "host")
		check(host.Start())
		check(os.WriteFile(pidFile, fmt.Append(nil, host.Process.Pid), 0o600))
	case "/End":
		text, err := os.ReadFile(pidFile)
		check(err)
		pid, err := strconv.Atoi(string(text))
		check(err)
		if host, err := os.FindProcess(pid); err == nil {
			check(host.Kill())
		}
	case "host":
		runAction()
	}
}

// runAction does what conhost would with the arguments in the relay's task.
func runAction() {
	text, err := os.ReadFile(filepath.Join(os.Getenv("LocalAppData"), "codex-node", "codex-node-relay.xml"))
	check(err)
	var task struct {
		Arguments string `xml:"Actions>Exec>Arguments"`
	}
	check(xml.Unmarshal(text, &task))
	words := regexp.MustCompile(`^--headless "(.+)" (\S+) (\S+)$`).FindStringSubmatch(task.Arguments)
	supervisor := exec.Command(words[1], words[2:]...)
	check(supervisor.Start())
	check(os.WriteFile(`C:\supervisor.pid`, fmt.Append(nil, supervisor.Process.Pid), 0o600))
	check(supervisor.Wait())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
