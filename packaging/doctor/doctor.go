// Package doctor checks an installation as the service sees it, and says how to
// mend what is wrong. It changes no file and makes no request of the Gateway, so a
// running node does not notice it.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"codex-node/packaging"
	"codex-node/packaging/instance"
)

// Result is how a check came out.
type Result string

// Only Failed makes a report unhealthy.
const (
	OK      Result = "ok"
	Warning Result = "warning"
	Failed  Result = "failed"
)

// Finding is one line of the report.
type Finding struct {
	Check  string `json:"check"`
	Result Result `json:"result"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

// Report is all that was found.
type Report struct {
	OK       bool      `json:"ok"`
	Findings []Finding `json:"checks"`
}

// Doctor runs the checks once.
type Doctor struct {
	// Places are the ones that will be checked.
	Places instance.Places

	version   string
	installed *packaging.Installed // nil without a service
	// asService means that the service's variables are used in place of this shell's.
	asService bool
	// proxies are those in the state folder, once checkState has read it.
	proxies  map[string]string
	findings []Finding
}

// New returns a doctor for the places that the flags name, without the variables.
// version is this program's.
func New(flags instance.Named, version string) *Doctor {
	named := flags.WithVariables()
	d := &Doctor{version: version, installed: named.Service()}
	d.asService = d.serviceIsReadable() && flags.CodexHome == ""
	if d.asService {
		named.CodexHome = ""
		named.SQLiteHome = nil
	}
	d.Places = named.Places()
	return d
}

// Run makes every check. It fails only if it cannot tell where to look, or is interrupted.
func (d *Doctor) Run(ctx context.Context) (Report, error) {
	codexHome, err := d.Places.CodexHome()
	if err != nil {
		return Report{}, err
	}
	sqliteHome, err := d.Places.SQLiteHome()
	if err != nil {
		return Report{}, err
	}
	stateDir, err := d.Places.StateDir()
	if err != nil {
		return Report{}, err
	}

	d.checkShell()
	d.checkService(ctx)
	saved, stateIsReadable := d.checkState(stateDir)
	if d.checkOwner(codexHome) {
		d.checkHome(ctx, codexHome, sqliteHome)
		d.checkSearchIndex(codexHome)
		d.checkCodex(ctx, saved.Settings.ReadOnly)
		d.checkDaemon(ctx, codexHome, saved.Settings.NoDaemon)
	}
	if stateIsReadable {
		d.checkGateway(ctx, &saved)
	}
	d.checkNode(ctx, stateDir)

	failed := slices.ContainsFunc(d.findings, func(f Finding) bool { return f.Result == Failed })
	return Report{OK: !failed, Findings: d.findings}, ctx.Err()
}

func (d *Doctor) serviceIsReadable() bool {
	return d.installed != nil && d.installed.Unreadable == nil
}

// getenv returns a variable as the node has it.
func (d *Doctor) getenv(name string) string {
	if d.asService {
		return cmp.Or(d.installed.Env[name], d.proxies[name])
	}
	return instance.GetenvWithProxies(d.proxies)(name)
}

// command spells a service verb for a fix.
func (d *Doctor) command(verb string) string { return packaging.Node.Command(d.installed, verb) }

func (d *Doctor) pass(check, format string, args ...any) {
	d.findings = append(d.findings, Finding{check, OK, fmt.Sprintf(format, args...), ""})
}

func (d *Doctor) warn(check, fix, format string, args ...any) {
	d.findings = append(d.findings, Finding{check, Warning, fmt.Sprintf(format, args...), fix})
}

func (d *Doctor) fail(check, fix, format string, args ...any) {
	d.findings = append(d.findings, Finding{check, Failed, fmt.Sprintf(format, args...), fix})
}
