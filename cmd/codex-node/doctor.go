package main

import (
	"github.com/spf13/cobra"

	"codex-node/nodecmd/render/console"
	"codex-node/packaging/doctor"
	"codex-node/packaging/instance"
)

func newDoctorCommand(named *instance.Named) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the installation, and say how to mend what is wrong",
		Long: `Check the service, the Codex home, codex, the state folder and the Gateway, as the
installed service sees them. A running node is not disturbed. The exit status is 1
if a check fails.`,
		Example: "  codex-node doctor\n  codex-node doctor --json | jq '.checks[] | select(.result != \"ok\")'",
		Args:    cobra.NoArgs,
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		checks := doctor.New(*named, currentVersion())
		if err := rerunAsServiceUser(checks.Places); err != nil {
			return err
		}
		report, err := checks.Run(cmd.Context())
		if err != nil {
			return err
		}
		out := console.New(cmd.OutOrStdout())
		if asJSON {
			err = out.PrintJSON(report)
		} else {
			err = printFindings(out, report.Findings)
		}
		if err == nil && !report.OK {
			return exitStatus(1)
		}
		return err
	}
	return cmd
}

func printFindings(out *console.Console, findings []doctor.Finding) error {
	const resultColumns, checkColumns = 9, 13
	styles := map[doctor.Result]console.Style{doctor.OK: console.Green, doctor.Warning: console.Yellow, doctor.Failed: console.Red}
	for _, f := range findings {
		result := out.Styled(styles[f.Result], console.Pad(string(f.Result), resultColumns))
		out.Print(result, console.Pad(f.Check, checkColumns), console.SafeLine(f.Detail), "\n")
		if f.Fix != "" {
			fix := out.Styled(console.Bold, "fix: "+console.SafeLine(f.Fix))
			out.Print(console.Pad("", resultColumns+checkColumns), fix, "\n")
		}
	}
	return out.Flush()
}
