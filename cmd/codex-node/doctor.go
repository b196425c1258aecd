package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"codex-node/agent/state"
	"codex-node/packaging"
)

// verdict is how a check came out. Only a failure changes the exit status.
type verdict string

const (
	passed  verdict = "ok"
	doubted verdict = "warning"
	failed  verdict = "failed"
)

// finding is one line of doctor's report.
type finding struct {
	Check  string  `json:"check"`
	Result verdict `json:"result"`
	Detail string  `json:"detail"`
	Fix    string  `json:"fix,omitempty"`
}

// examination gathers findings. It changes no file and makes no request of the
// Gateway, so a running node does not notice it.
type examination struct {
	where     *places
	installed *packaging.Installed // nil without a service
	saved     state.Saved
	findings  []finding
}

func newDoctorCommand(where *places) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the installation, and say how to mend what is wrong",
		Long: `Check the service, the Codex home, codex, the state folder and the Gateway, as the
installed service sees them. A running node is not disturbed. The exit status is 1
if a check fails.`,
		Example: "  codex-node doctor\n  codex-node doctor --json | jq '.checks[] | select(.result != \"ok\")'",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			e := &examination{where: where}
			if err := e.run(cmd.Context()); err != nil {
				return err
			}
			return e.print(newConsole(cmd.OutOrStdout()), asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (e *examination) run(ctx context.Context) error {
	e.installed = e.where.installedService()
	if err := cmp.Or(e.takeServiceEnvironment(), e.where.followService()); err != nil {
		return err
	}
	home, homeErr := e.where.codexHome()
	stateDir, stateErr := e.where.stateDir()
	if err := cmp.Or(homeErr, stateErr); err != nil {
		return err
	}
	e.checkService(ctx)
	readable := e.checkState(stateDir)
	if err := refuseOthersFolder(home); err != nil {
		e.fail("codex home", "run doctor as the home's owner", "%v", err)
	} else {
		e.checkHome(ctx, home)
		e.checkCodex(ctx)
	}
	if readable {
		e.checkGateway(ctx)
	}
	e.checkNode(ctx, stateDir)
	return ctx.Err()
}

// takeServiceEnvironment sets aside this shell's variables, since the question is what the service sees.
func (e *examination) takeServiceEnvironment() (err error) {
	if e.installed == nil || e.installed.Unreadable != nil || e.where.codexHomeFlag != "" {
		return nil
	}
	if ours, its := os.Getenv("CODEX_HOME"), e.installed.Flag("--codex-home"); !names(ours, its) {
		e.doubt("shell", "to serve this shell's home instead, run: "+nodeCommand(e.installed, "install"), "CODEX_HOME is %s here, but the service reads %s", ours, its)
	}
	for _, name := range append(networkVariables(), "CODEX_HOME", "CODEX_SQLITE_HOME") {
		err = errors.Join(err, os.Unsetenv(name), setIfAny(name, e.installed.Env[name]))
	}
	return err
}

func (e *examination) pass(check, format string, args ...any) {
	e.findings = append(e.findings, finding{check, passed, fmt.Sprintf(format, args...), ""})
}

func (e *examination) doubt(check, fix, format string, args ...any) {
	e.findings = append(e.findings, finding{check, doubted, fmt.Sprintf(format, args...), fix})
}

func (e *examination) fail(check, fix, format string, args ...any) {
	e.findings = append(e.findings, finding{check, failed, fmt.Sprintf(format, args...), fix})
}

func (e *examination) print(out *console, asJSON bool) (err error) {
	healthy := !slices.ContainsFunc(e.findings, func(f finding) bool { return f.Result == failed })
	if asJSON {
		err = out.printJSON(struct {
			OK     bool      `json:"ok"`
			Checks []finding `json:"checks"`
		}{healthy, e.findings})
	} else {
		const resultColumns, checkColumns = 9, 13
		colours := map[verdict]ink{passed: green, doubted: yellow, failed: red}
		for _, f := range e.findings {
			out.print(out.paint(colours[f.Result], padded(string(f.Result), resultColumns)), padded(f.Check, checkColumns), safeLine(f.Detail), "\n")
			if f.Fix != "" {
				out.print(padded("", resultColumns+checkColumns), out.paint(bold, "fix: "+safeLine(f.Fix)), "\n")
			}
		}
		err = out.Flush()
	}
	if err == nil && !healthy {
		return exitStatus(1)
	}
	return err
}
