package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"codex-node/e2e/bench/large"
	"codex-node/e2e/openclaw"
	"codex-node/e2e/proc"
)

// sidebarRequests is how often each of the sidebar's calls is timed in a round.
const sidebarRequests = 10

var (
	sidebarList       = &measure{name: "List page of 50", format: seconds}
	sidebarSmallRead  = &measure{name: "First read of a small thread", format: seconds}
	sidebarSearch     = &measure{name: "Title search", format: seconds}
	sidebarRunning    = &measure{name: "Read of a thread whose turn runs", format: seconds}
	sidebarLegacy     = &measure{name: "Read of the legacy 256 MiB thread", format: seconds}
	sidebarPaginated  = &measure{name: "Read of the paginated 256 MiB thread", format: seconds}
	sidebarOpenNewest = &measure{name: "Terminal open, a recent thread", format: seconds}
	sidebarOpenDeep   = &measure{name: "Terminal open, 5,000th thread", format: seconds}
	sidebarEcho       = &measure{name: "Key echo", format: seconds}
)

// throughGateway times the sidebar's calls, which include the Gateway's own work.
func (b *bench) throughGateway(ctx context.Context, home *large.Home) error {
	gateway, err := b.openclaw.StartGateway(ctx, filepath.Join(b.dir, "gateway"), openclaw.Options{ApproveLocalDevices: true})
	if err != nil {
		return err
	}
	defer gateway.Kill()
	rows := []*measure{
		sidebarList, sidebarSearch, sidebarSmallRead, sidebarRunning, sidebarLegacy, sidebarPaginated, sidebarOpenNewest, sidebarOpenDeep, sidebarEcho,
	}
	err = b.compare(ctx, home, "Through the real Gateway, while Codex works", rows, func(c *contender) error {
		return c.pair(ctx, gateway, func(s *sidebar) error {
			// The first round is not kept: it warms the Gateway for whichever node comes first.
			for round := range b.rounds + 1 {
				if round == 1 {
					clear(c.samples)
				}
				if err := s.round(round); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	return b.assistant(ctx, home, gateway)
}

// pair starts the node with a real Gateway, lets it settle, and stops it after work.
func (c *contender) pair(ctx context.Context, gateway *openclaw.Gateway, work func(*sidebar) error) error {
	ctx, cancel := context.WithTimeout(ctx, 3*proc.Timeout)
	defer cancel()
	operator, err := gateway.Operator(ctx)
	if err != nil {
		return err
	}
	defer operator.Close()
	defer context.AfterFunc(ctx, operator.Close)() // ends the reading of a terminal
	process, err := proc.Start(c.command(ctx, gateway.Port, gateway.Token))
	if err != nil {
		return err
	}
	defer process.Stop() //nolint:errcheck // how a node exits is not measured

	s := &sidebar{contender: c, ctx: ctx, operator: operator, process: process}
	if err := process.Until(ctx, s.connect); err != nil {
		return err
	}
	if err := settle(ctx, process); err != nil {
		return err
	}
	return work(s)
}

// A sidebar is an operator who looks at one contender.
type sidebar struct {
	*contender
	ctx      context.Context
	operator *openclaw.Operator
	process  *proc.Process
	host     *openclaw.Host
}

// connect approves the node, and succeeds once it serves its oldest thread.
func (s *sidebar) connect() error {
	pending, err := s.operator.Pending(s.ctx, openclaw.CommandsApproval)
	for _, request := range pending {
		err = errors.Join(err, s.operator.Grant(s.ctx, openclaw.CommandsApproval, request))
	}
	if err != nil {
		return err
	}
	s.host, err = s.operator.Host(s.ctx, s.name)
	if err != nil {
		return err
	}
	return errors.Join(s.list(), s.read(s.home.Listed[len(s.home.Listed)-1], large.SmallReply))
}

func (s *sidebar) round(round int) error {
	readLong := func(name string) func(int) error {
		return func(int) error { return s.read(s.home.Long[name].ID, large.StepReply) }
	}
	err := errors.Join(
		s.samples.repeat(sidebarList, sidebarRequests, s.machine.timed(func(int) error { return s.list() })),
		s.samples.repeat(sidebarSmallRead, sidebarRequests, s.machine.timed(func(i int) error {
			thread := s.home.Small[(round*sidebarRequests+i)%len(s.home.Small)]
			return s.read(thread.ID, large.SmallPrompt(thread.Number))
		})),
		s.samples.repeat(sidebarSearch, sidebarRequests, s.machine.timed(func(i int) error {
			return s.search(s.home.Small[len(s.home.Small)-1-(round*sidebarRequests+i)])
		})),
		s.samples.repeat(sidebarRunning, sidebarRequests, s.machine.timed(func(i int) error {
			return s.read(s.machine.running[i%runningTurns], turnRemark)
		})),
		s.samples.repeat(sidebarLegacy, 1, s.machine.timed(readLong(large.Legacy))),
		s.samples.repeat(sidebarPaginated, 1, s.machine.timed(readLong(large.Paginated))),
	)
	return errors.Join(err, s.terminal(sidebarOpenNewest, s.home.Small[0].ID), s.terminal(sidebarOpenDeep, s.home.Listed[4999]))
}

func (s *sidebar) list() error {
	return s.wantListed(openclaw.Params{"limitPerHost": listRows}, s.home.Listed[:listRows]...)
}

func (s *sidebar) search(thread large.Small) error {
	return s.wantListed(openclaw.Params{"limitPerHost": listRows, "search": titleTerm(thread)}, thread.ID)
}

func (s *sidebar) wantListed(params openclaw.Params, want ...string) error {
	listing, err := s.host.List(s.ctx, params)
	if err != nil {
		return err
	}
	var ids []string
	for _, row := range listing.Rows {
		ids = append(ids, row.ThreadID)
	}
	return sameThreads(ids, want)
}

func (s *sidebar) read(thread, text string) error {
	page, err := s.host.Read(s.ctx, thread, 20, "")
	if err == nil && !slices.ContainsFunc(page.Items, func(item openclaw.Item) bool { return item.Text == text }) {
		err = fmt.Errorf("the transcript of %s lacks %q", thread, text)
	}
	return err
}

// terminal times the opening of a terminal, up to its program's first output, and keys in it.
func (s *sidebar) terminal(opening *measure, thread string) error {
	start := time.Now()
	terminal, err := s.host.OpenTerminal(s.ctx, thread, 120, 40)
	if err != nil {
		return err
	}
	if err := expect(terminal, prompt); err != nil {
		return err
	}
	s.samples.add(opening, time.Since(start).Seconds())
	echo := func(typed, shown string) error {
		_, err := io.WriteString(terminal, typed)
		if err != nil {
			return err
		}
		return expect(terminal, shown)
	}
	if err := echo("\n"+endMark, endMark); err != nil {
		return err
	}
	if err := s.samples.repeat(sidebarEcho, sidebarRequests, timed(func(i int) error { return echo(key(i), key(i)) })); err != nil {
		return err
	}
	if _, err := io.WriteString(terminal, interrupt); err != nil {
		return err
	}
	_, err = terminal.Wait(s.ctx)
	return err
}

func expect(terminal *openclaw.Terminal, text string) error {
	var seen []byte
	for part := make([]byte, 4096); !bytes.Contains(seen, []byte(text)); {
		n, err := terminal.Read(part)
		seen = append(seen, part[:n]...)
		if err != nil {
			return fmt.Errorf("the terminal printed %q, without %q: %w", seen, text, err)
		}
	}
	return nil
}
