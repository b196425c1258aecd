package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/e2e/bench/large"
	"codex-node/e2e/codex"
	"codex-node/e2e/openclaw"
)

// toolCalls is how often each tool is called for each round.
const toolCalls = 2

// assistant times the tools that the Gateway's assistant has, with no model. The node
// has made its search index by then, since it has settled.
func (b *bench) assistant(ctx context.Context, home *large.Home, gateway *openclaw.Gateway) error {
	const title, name = "The assistant's tools, through the real Gateway", "bench"
	ours, _, err := b.ours(home, "--display-name", name, "--assistant", "read", "--notify-after", "0s")
	if err != nil {
		return err
	}
	ours.name = name
	announce(title)
	return ours.pair(ctx, gateway, func(s *sidebar) error {
		cursor, err := s.eventsCursor()
		if err != nil {
			return err
		}
		if err := settle(s.ctx, s.process); err != nil {
			return err
		}
		indexed := usageOf(s.process.Pid())
		oldest, long := home.Small[len(home.Small)-1], home.Long[large.Legacy]
		printHeading(title, "Tool", "Median", "Slowest")
		for _, call := range []struct {
			name, tool, shows string
			args              openclaw.Params
		}{
			{"`threads`", "threads", turnRemark, openclaw.Params{}},
			{"`threads`, those that wait", "threads", codex.Question, openclaw.Params{"state": "waiting"}},
			{"`read`, a small thread", "read", large.SmallReply, openclaw.Params{"threadId": oldest.ID}},
			{"`read`, a thread whose turn runs", "read", turnRemark, openclaw.Params{"threadId": s.machine.running[0]}},
			{"`read`, legacy 256 MiB", "read", large.StepPrompt(long.Turns - 1), openclaw.Params{"threadId": long.ID}},
			{"`search`, words that one thread has", "search", oldest.ID, openclaw.Params{"query": titleTerm(oldest)}},
			{"`search`, a word that 10,000 have", "search", home.Small[0].ID, openclaw.Params{"query": smallWord}},
			{"`search`, a word in every turn of 512 MiB", "search", long.ID, openclaw.Params{"query": longWord}},
			{"`events`", "events", codex.Question, openclaw.Params{"after": cursor}},
		} {
			m := &measure{name: call.name}
			err := s.samples.repeat(m, toolCalls*b.rounds, s.machine.timed(func(int) error {
				answer, err := s.callTool(call.tool, call.args)
				if err == nil && !strings.Contains(string(answer), call.shows) {
					err = fmt.Errorf("%q is not in %.1000s", call.shows, answer)
				}
				return err
			}))
			if err != nil {
				return err
			}
			printRow(m.name, seconds(s.samples.median(m)), seconds(s.samples.worst(m)))
		}
		printHeading("The node with `--assistant read`", "Measure", "codex-node")
		printRow("CPU to start and make the search index", seconds(indexed.cpu.Seconds()))
		printRow("Resident memory then", mebibytes(indexed.resident))
		printRow("Peak memory, with all the calls above", mebibytes(ownPeak(s.process.Pid())))
		used, err := cpuDuring(s.ctx, s.process, afterwork, unaskedTime)
		if err != nil {
			return err
		}
		printRow(workingCPU.name, seconds(used.Seconds()))
		printRow("Resident memory after that", mebibytes(usageOf(s.process.Pid()).resident))
		return nil
	})
}

func (s *sidebar) callTool(tool string, args openclaw.Params) (answer jsontext.Value, err error) {
	err = s.operator.Call(s.ctx, "tools.invoke", openclaw.Params{"name": "codex_" + s.name + "_" + tool, "args": args}, &answer)
	return answer, err
}

func (s *sidebar) eventsCursor() (string, error) {
	answer, err := s.callTool("events", openclaw.Params{})
	if err != nil {
		return "", err
	}
	var result struct {
		Output struct {
			Details struct {
				Content struct {
					Cursor string `json:"cursor"`
				} `json:"structuredContent"`
			} `json:"details"`
		} `json:"output"`
	}
	err = json.Unmarshal(answer, &result)
	return result.Output.Details.Content.Cursor, err
}
