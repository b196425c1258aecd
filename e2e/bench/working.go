package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"codex-node/agent/gatewaytest"
	"codex-node/e2e/bench/large"
	"codex-node/e2e/codex"
)

// unaskedTime is how long a node is left without a request while the turns go on.
const unaskedTime = 15 * time.Second

var (
	workingStart   = &measure{"Start to first page", seconds, 100}
	workingMemory  = &measure{"Resident memory after listing everything", mebibytes, 30}
	workingCPU     = &measure{"CPU with no request, 15 s", seconds, 0}
	workingPage    = &measure{"List page of 50", seconds, 2}
	workingSearch  = &measure{"Title search, a new term each time", seconds, 1}
	workingWalk    = &measure{"Walk all pages of 100", seconds, 2}
	workingRead    = &measure{"First read of a small thread", seconds, 2}
	workingRunning = &measure{"Read of a thread whose turn runs", seconds, 2}
)

// working compares the nodes while Codex works, with a commit before each request.
func (b *bench) working(ctx context.Context, home *large.Home) error {
	rows := []*measure{workingStart, workingMemory, workingCPU, workingPage, workingSearch, workingWalk, workingRead, workingRunning}
	shown := map[string][]string{stockName: make([]string, len(changes))}
	err := b.compare(ctx, home, "While Codex works", rows, func(c *contender) error {
		gateway := gatewaytest.New(gatewaytest.Options{})
		defer gateway.Close()
		if err := c.serve(ctx, gateway, gateway.Addr(), (*session).warmUp); err != nil {
			return err
		}
		for round := range b.rounds {
			err := c.serve(ctx, gateway, gateway.Addr(), func(s *session) (err error) {
				if err := s.workingRound(); err != nil || round < b.rounds-1 {
					return err
				}
				if err := s.measureIdle(workingCPU, unaskedTime); err != nil {
					return err
				}
				shown[s.name], err = s.tryChanges()
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	printHeading("What the very next answer shows", "Change made by Codex", "Stock", "codex-node")
	for i, change := range changes {
		printRow(change.name, shown[stockName][i], shown[ourName][i])
	}
	return nil
}

func (s *session) workingRound() error {
	if err := s.eventually(s.firstPage); err != nil {
		return err
	}
	s.samples.add(workingStart, time.Since(s.started).Seconds())
	if err := s.measureListedMemory(workingMemory); err != nil {
		return err
	}
	if err := s.measureLists(workingPage, workingSearch, workingWalk, workingRead); err != nil {
		return err
	}
	return s.samples.repeat(workingRunning, quickRequests, func(i int) (time.Duration, error) {
		_, took, err := s.transcript(s.machine.running[i%runningTurns], "", turnRemark)
		return took, err
	})
}

// A change is something that a user does in Codex. try does it, and reports whether the
// node's next answer shows it. The home's Listed is right again afterwards.
type change struct {
	name string
	try  func(*session, *codex.AppServer) (shown bool, err error)
}

var changes = []change{
	{"An old thread is renamed", (*session).tryRename},
	{"An old thread is archived", (*session).tryArchive},
	{"A new thread has its first turn", (*session).tryNewThread},
}

// tryChanges returns a table's cell for each change. One that our node misses is an error.
func (s *session) tryChanges() (cells []string, err error) {
	server, err := s.machine.user.AppServer(s.ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	for _, change := range changes {
		// The node has just seen everything, so it has every chance to answer from memory.
		if _, err := s.search(s.home.Small[len(s.home.Small)-1]); err != nil {
			return nil, err
		}
		shown, err := change.try(s, server)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", change.name, err)
		case shown:
			cells = append(cells, "shown")
		case s.name == ourName:
			return nil, fmt.Errorf("%s: the next answer does not show it", change.name)
		default:
			cells = append(cells, "not shown")
		}
	}
	return cells, nil
}

func (s *session) oldThread() large.Small { return s.home.Small[len(s.home.Small)/2] }

func (s *session) tryRename(server *codex.AppServer) (bool, error) {
	thread, addition := s.oldThread(), "renamed beside "+s.name
	name := large.SmallPrompt(thread.Number) + ", " + addition // other searches still find it
	if err := server.Call("thread/name/set", codex.Params{"threadId": thread.ID, "name": name}, nil); err != nil {
		return false, err
	}
	ids, _, _, err := s.list(params{Limit: listRows, SearchTerm: addition})
	return slices.Equal(ids, []string{thread.ID}), err
}

func (s *session) tryArchive(server *codex.AppServer) (bool, error) {
	thread := s.oldThread()
	if err := server.Call("thread/archive", codex.Params{"threadId": thread.ID}, nil); err != nil {
		return false, err
	}
	ids, _, _, err := s.list(params{Limit: listRows, SearchTerm: titleTerm(thread)})
	return len(ids) == 0, errors.Join(err, server.Call("thread/unarchive", codex.Params{"threadId": thread.ID}, nil))
}

func (s *session) tryNewThread(server *codex.AppServer) (bool, error) {
	id, err := server.StartThread(codex.Params{"cwd": s.machine.user.Project})
	if err != nil {
		return false, err
	}
	if err := server.Turn(id, "A thread that is new"); err != nil {
		return false, err
	}
	s.home.Listed = slices.Insert(s.home.Listed, 0, id)
	ids, _, _, err := s.list(params{Limit: listRows})
	return slices.Equal(ids, s.home.Listed[:listRows]), err
}
