package main

import (
	"context"
	"fmt"
	"strings"

	"codex-node/agent/gatewaytest"
	"codex-node/e2e/bench/large"
	"codex-node/e2e/codex"
	"codex-node/e2e/proc"
)

const (
	// verbRuns is how often each verb is run for each round.
	verbRuns = 2

	// smallWord is in the reply of every small thread, and longWord in every reply of the long ones.
	smallWord = "retries"
	longWord  = "parser"
)

// A verb is one command line, and a text that it must print.
type verb struct {
	name, shows string
	args        []string
}

func verbsFor(m *machine, gateway string) []verb {
	newest, oldest := m.home.Small[0], m.home.Small[len(m.home.Small)-1]
	legacy, paginated := m.home.Long[large.Legacy], m.home.Long[large.Paginated]
	oldestTitle := large.SmallPrompt(oldest.Number)
	lastStep := large.StepPrompt(legacy.Turns - 1)
	return []verb{
		{"`status`", gateway, []string{"status"}},
		{"`threads`", newest.ID, []string{"threads"}},
		{"`threads --waiting`", m.waiting, []string{"threads", "--waiting"}},
		{"`threads --search`, for the oldest", oldest.ID, []string{"threads", "--search", titleTerm(oldest)}},
		{"`threads --all`", oldest.ID, []string{"threads", "--all"}},
		{"`show`, a small thread", oldestTitle, []string{"show", oldest.ID}},
		{"`show`, the same by words of its title", oldestTitle, []string{"show", titleTerm(oldest)}},
		{"`show`, a thread whose turn runs", turnRemark, []string{"show", m.running[0]}},
		{"`show`, a thread that waits", codex.Question, []string{"show", m.waiting}},
		{"`show --changes`, 40 patches", "+hello", []string{"show", "--changes", m.edited}},
		{"`show`, legacy 256 MiB", lastStep, []string{"show", legacy.ID}},
		{"`show`, paginated 256 MiB", lastStep, []string{"show", paginated.ID}},
		{"`show --messages --all`, legacy 256 MiB", large.StepPrompt(1), []string{"show", "--messages", "--all", legacy.ID}},
		{"`show --markdown`, all of paginated 256 MiB", large.StepPrompt(1), []string{"show", "--markdown", paginated.ID}},
		{"`search`, words that one thread has", oldest.ID, []string{"search", titleTerm(oldest)}},
		{"`search`, a word that 10,000 have", newest.ID, []string{"search", smallWord}},
		{"`search`, a word in every turn of 512 MiB", legacy.ID, []string{"search", longWord}},
	}
}

// verbs times the command line beside a running service, from the start of a process to
// its exit. The slowest run of the first search is the one that makes the index.
func (b *bench) verbs(ctx context.Context, home *large.Home) error {
	ours, computer, err := b.ours(home)
	if err != nil {
		return err
	}
	gateway := gatewaytest.New(gatewaytest.Options{})
	defer gateway.Close()
	return ours.serve(ctx, gateway, gateway.Addr(), func(s *session) error {
		if err := s.eventually(s.firstPage); err != nil {
			return err
		}
		printHeading("The command line, as whole processes, while Codex works", "Command", "Median", "Slowest")
		for _, verb := range verbsFor(s.machine, gateway.Addr()) {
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
			printRow(m.name, seconds(s.samples.median(m)), seconds(s.samples.worst(m)))
		}
		return nil
	})
}
