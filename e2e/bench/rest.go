package main

import (
	"context"
	"time"

	"codex-node/agent/gatewaytest"
	"codex-node/agent/link/linktest"
	"codex-node/e2e/bench/large"
)

const (
	idleTime  = 65 * time.Second
	roundTrip = 40 * time.Millisecond
	// afterwork is the time for what the last requests left to do, which is not idling.
	afterwork = 5 * time.Second

	// How often each request is timed in a round.
	quickRequests = 200
	walks         = 5
	laterPages    = 10
)

var (
	startUp        = &measure{"Start to first page", seconds, 100}
	listedMemory   = &measure{"Resident memory after listing everything", mebibytes, 30}
	peakMemory     = &measure{"Peak memory over the whole run", mebibytes, 20}
	idleCPU        = &measure{"CPU while idle, 65 s", seconds, 100}
	listPage       = &measure{"List page of 50", seconds, 2}
	titleSearch    = &measure{"Title search, a new term each time", seconds, 2}
	walkAll        = &measure{"Walk all pages of 100", seconds, 3}
	smallRead      = &measure{"First read of a small thread", seconds, 5}
	legacyFirst    = &measure{"Legacy 256 MiB: first 20 turns, unindexed", seconds, 4}
	legacyNext     = &measure{"Legacy 256 MiB: next 20 turns", seconds, 50}
	paginatedFirst = &measure{"Paginated 256 MiB: first 20 turns", seconds, 2}
	paginatedNext  = &measure{"Paginated 256 MiB: next 20 turns", seconds, 2.5}
	keyEcho        = &measure{"Key echo, 5 ms between keys", seconds, 1.5}
	nearOutput     = &measure{"8 MiB of terminal output, loopback", seconds, 2}
	farOutput      = &measure{"256 KiB of terminal output, 40 ms round trip", seconds, 15}
)

// resting compares the nodes on a home that nothing writes to.
func (b *bench) resting(ctx context.Context, home *large.Home) error {
	rows := []*measure{
		startUp, listedMemory, peakMemory, idleCPU, listPage, titleSearch, walkAll, smallRead,
		legacyFirst, legacyNext, paginatedFirst, paginatedNext, keyEcho, nearOutput, farOutput,
	}
	return b.compare(ctx, home, "At rest", rows, func(c *contender) error {
		gateway := gatewaytest.New(gatewaytest.Options{})
		defer gateway.Close()
		// This start is not measured. The node pairs, the stock one saves its
		// catalog, and the files come into the system's cache.
		if err := c.serve(ctx, gateway, gateway.Addr(), (*session).warmUp); err != nil {
			return err
		}
		for round := range b.rounds {
			if err := c.serve(ctx, gateway, gateway.Addr(), func(s *session) error { return b.round(s, round) }); err != nil {
				return err
			}
		}
		far, err := linktest.Listen(gateway.Addr(), linktest.Shape{RoundTrip: roundTrip})
		if err != nil {
			return err
		}
		defer far.Close()
		return c.serve(ctx, gateway, far.Addr(), func(s *session) error {
			if err := s.eventually(s.firstPage); err != nil {
				return err
			}
			return s.samples.repeat(farOutput, b.rounds, func(int) (time.Duration, error) { return s.print(s.home.Listed[0], shortOutput) })
		})
	})
}

// eventually repeats a request until it is answered rightly. The stock node
// lists only part of a home while it builds its catalog.
func (s *session) eventually(request func() (time.Duration, error)) error {
	return s.process.Until(s.ctx, func() error {
		_, err := request()
		return err
	})
}

func (s *session) warmUp() error {
	if err := s.eventually(s.walk); err != nil {
		return err
	}
	for _, thread := range s.home.Long {
		if _, _, err := s.turns(thread, 0, ""); err != nil {
			return err
		}
	}
	return settle(s.ctx, s.process)
}

// round measures one life of a node.
func (b *bench) round(s *session, round int) error {
	if err := s.eventually(s.firstPage); err != nil {
		return err
	}
	s.samples.add(startUp, time.Since(s.started).Seconds())
	peak := watchMemory(s.process.Pid())
	defer func() { s.samples.add(peakMemory, peak()) }()
	if err := s.measureListedMemory(listedMemory); err != nil {
		return err
	}
	if err := s.measureLists(listPage, titleSearch, walkAll, smallRead); err != nil {
		return err
	}
	if err := s.measurePages(s.home.Long[large.Legacy], legacyFirst, legacyNext); err != nil {
		return err
	}
	if err := s.measurePages(s.home.Long[large.Paginated], paginatedFirst, paginatedNext); err != nil {
		return err
	}
	if err := s.measureTerminal(); err != nil {
		return err
	}
	if round == b.rounds-1 {
		return s.measureIdle(idleCPU, idleTime)
	}
	return nil
}

func (s *session) measureListedMemory(memory *measure) error {
	if err := s.eventually(s.walk); err != nil {
		return err
	}
	if err := settle(s.ctx, s.process); err != nil {
		return err
	}
	s.samples.add(memory, usageOf(s.process.Pid()).resident)
	return nil
}

func (s *session) measureLists(page, search, walk, read *measure) error {
	// An odd step meets both history modes, in their proportions.
	step := len(s.home.Small)/quickRequests - 1 | 1
	for _, part := range []struct {
		*measure
		times   int
		request func(i int) (time.Duration, error)
	}{
		{page, quickRequests, func(int) (time.Duration, error) { return s.firstPage() }},
		{search, quickRequests, func(i int) (time.Duration, error) { return s.search(s.home.Small[i*step]) }},
		{walk, walks, func(int) (time.Duration, error) { return s.walk() }},
		{read, quickRequests, func(i int) (time.Duration, error) { return s.readSmall(s.home.Small[i*step]) }},
	} {
		if err := s.samples.repeat(part.measure, part.times, part.request); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) measurePages(thread large.Long, first, later *measure) error {
	cursor, took, err := s.turns(thread, 0, "")
	if err != nil {
		return err
	}
	s.samples.add(first, took.Seconds())
	return s.samples.repeat(later, laterPages, func(i int) (took time.Duration, err error) {
		cursor, took, err = s.turns(thread, i+1, cursor)
		return took, err
	})
}

func (s *session) measureIdle(cpu *measure, span time.Duration) error {
	used, err := cpuDuring(s.ctx, s.process, afterwork, span)
	s.samples.add(cpu, used.Seconds())
	return err
}
