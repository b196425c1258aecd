package main

import (
	"context"
	"fmt"
	"strings"

	"codex-node/agent/gatewaytest"
	"codex-node/e2e/bench/large"
	"codex-node/e2e/proc"
)

// verbRuns is how often each verb is run for each round.
const verbRuns = 4

// verbs times the command line, from the start of a process to its exit.
func (b *bench) verbs(ctx context.Context, home *large.Home) error {
	ours, computer, err := b.ours(home)
	if err != nil {
		return err
	}
	gateway := gatewaytest.New(gatewaytest.Options{})
	defer gateway.Close()
	newest, oldest := home.Small[0], home.Small[len(home.Small)-1]
	title := func(thread large.Small) string { return large.SmallPrompt(thread.Number)[:len("Task 000000")] }
	lastStep := func(name string) string { return large.StepPrompt(home.Long[name].Turns - 1) }

	return ours.serve(ctx, gateway, gateway.Addr(), func(s *session) error {
		if _, err := s.firstPage(); err != nil {
			return err
		}
		printHeading("The command line, as whole processes", "Command", "Time")
		for _, verb := range []struct {
			name, shows string
			args        []string
		}{
			{"`threads`", title(newest), []string{"threads"}},
			{"`threads --search`, for the oldest", title(oldest), []string{"threads", "--search", title(oldest)}},
			{"`show`, a small thread", title(oldest), []string{"show", oldest.ID}},
			{"`show --limit 20`, legacy 256 MiB", lastStep(large.Legacy), []string{"show", "--limit", "20", home.Long[large.Legacy].ID}},
			{"`show --limit 20`, paginated 256 MiB", lastStep(large.Paginated), []string{"show", "--limit", "20", home.Long[large.Paginated].ID}},
			{"`status`", gateway.Addr(), []string{"status"}},
		} {
			m := &measure{name: verb.name}
			err := s.samples.repeat(m, verbRuns*b.rounds, s.machine.timed(func(int) error {
				printed, err := proc.Output(computer.Command(s.ctx, verb.args...))
				if err == nil && !strings.Contains(printed, verb.shows) {
					err = fmt.Errorf("%q is not in %.500q", verb.shows, printed)
				}
				return err
			}))
			if err != nil {
				return err
			}
			printRow(m.name, seconds(s.samples.median(m)))
		}
		return nil
	})
}
