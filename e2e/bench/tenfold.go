package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"codex-node/agent/gatewaytest"
	"codex-node/e2e/bench/large"
)

const (
	firstPageLimit = 250 * time.Millisecond
	memoryLimit    = 100 // MiB
	// probeGap is the pause between the requests that go on beside a case's work.
	probeGap = 20 * time.Millisecond

	// polls is how often the first page is asked for again after that work.
	polls = 5

	busyTerminals = 24
	// floodRequests is more than the node admits at once. The flood is called off
	// after floodPages answers, since all of them would be gigabytes.
	floodRequests = 600
	floodPages    = 60
)

// A strain is one case of ten times the usual size.
type strain struct {
	name   string
	recipe large.Recipe
	// long names the thread whose transcript is read. By default it is the oldest small one.
	long string
	// work follows the first pages, and does is what the table says of it.
	does string
	work func(*session, large.Long) error
}

var strains = []strain{
	{"100,000 threads, 95% hidden", large.Crowded, "", "search, list all", walkAndSearch},
	{"50,000 rollouts without rows", large.Rowless, "", "search, list all", walkAndSearch},
	{"10,000 threads, half with no preview", large.BlankPreviews, "", "search, list all", walkAndSearch},
	{"500 titles of a million characters", large.LongTitles, "", "search, list all", walkAndSearch},
	{"Legacy rollout of 4 GiB", large.Huge, large.Legacy, "20 more pages", readOn},
	{"Legacy rollout of 4 GiB, compressed", large.Huge, large.Compressed, "20 more pages", readOn},
	{"Paginated rollout of 4 GiB", large.Outsize, large.Paginated, "20 more pages", readOn},
	{"Turn of five 19 MiB items", large.Outsize, large.LargeItems, "list the turn", readNewestTurn},
	{"Line of 64 MiB, legacy", large.Huge, large.LegacyLine, "list the turn", readNewestTurn},
	{"Line of 64 MiB, paginated", large.Huge, large.PaginatedLine, "list the turn", readNewestTurn},
	{"24 busy terminals", large.Usual, "", "8 MiB in each", printEverywhere},
	{"Flood of requests for pages of 20 MiB", large.Huge, large.Paginated, "60 pages", flood},
}

var (
	strainedList   = &measure{name: "First list page", format: seconds}
	strainedPoll   = &measure{name: "A later poll", format: seconds}
	strainedRead   = &measure{name: "First transcript page", format: seconds}
	strainedWork   = &measure{name: "Then", format: seconds}
	strainedOthers = &measure{name: "Slowest other request", format: seconds}
	strainedMemory = &measure{name: "Peak memory", format: mebibytes}
	cancelledCPU   = &measure{name: "CPU in the 0.5 s after the cancel", format: seconds}
	retriedRead    = &measure{name: "The retry", format: seconds}
)

// tenfold measures our node alone. Its memory here leaves out the terminals' programs.
func (b *bench) tenfold(ctx context.Context, _ *large.Home) error {
	gateway := gatewaytest.New(gatewaytest.Options{})
	defer gateway.Close()
	printHeading("Ten times the size",
		"Case", strainedList.name, strainedPoll.name, strainedRead.name, strainedWork.name, strainedOthers.name, strainedMemory.name)
	var cancelRows [][]string
	for _, strain := range strains {
		if !strings.Contains(strain.name, b.cases) {
			continue
		}
		figures, err := b.measureStrain(ctx, gateway, strain)
		if err != nil {
			return fmt.Errorf("%s: %w", strain.name, err)
		}
		cell := func(m *measure, limit float64) string {
			if value := figures.median(m); limit > 0 && value >= limit {
				return m.format(value) + " " + verdict(false)
			}
			return m.format(figures.median(m))
		}
		printRow(
			strain.name, cell(strainedList, firstPageLimit.Seconds()), cell(strainedPoll, firstPageLimit.Seconds()),
			cell(strainedRead, firstPageLimit.Seconds()),
			strain.does+": "+cell(strainedWork, 0), cell(strainedOthers, 0), cell(strainedMemory, memoryLimit),
		)
		if len(figures[retriedRead]) > 0 {
			cancelRows = append(cancelRows, []string{strain.name, cell(strainedRead, 0), cell(cancelledCPU, 0), cell(retriedRead, 0)})
		}
	}
	if len(cancelRows) > 0 {
		printHeading("A first read that is cancelled half way", "Case", "Not cancelled", cancelledCPU.name, retriedRead.name)
	}
	for _, row := range cancelRows {
		printRow(row...)
	}
	return nil
}

func (b *bench) measureStrain(ctx context.Context, gateway *gatewaytest.Gateway, strain strain) (samples, error) {
	home, err := strain.recipe.Open(ctx, b.cache, b.codex)
	if err != nil {
		return nil, err
	}
	ours, _, err := b.ours(home)
	if err != nil {
		return nil, err
	}
	// The first round is not kept: it brings the files into the system's cache.
	for round := range min(b.rounds, 3) + 1 {
		if round == 1 {
			clear(ours.samples)
		}
		if err := ours.serve(ctx, gateway, gateway.Addr(), strain.round); err != nil {
			return nil, err
		}
	}
	if strain.long == large.Legacy || strain.long == large.Compressed { // other reads end before a cancel could reach them
		whole := time.Duration(ours.samples.median(strainedRead) * float64(time.Second))
		err = ours.serve(ctx, gateway, gateway.Addr(), func(s *session) error { return strain.cancelRead(s, whole/2) })
	}
	return ours.samples, err
}

func (t strain) round(s *session) error {
	if err := s.samples.repeat(strainedList, 1, func(int) (time.Duration, error) { return s.firstPage() }); err != nil {
		return err
	}
	stop := s.probe()
	err := s.samples.repeat(strainedRead, 1, func(int) (time.Duration, error) { return t.firstRead(s) })
	if err == nil {
		err = s.samples.repeat(strainedWork, 1, timed(func(int) error { return t.work(s, s.home.Long[t.long]) }))
	}
	slowest, failed := stop()
	s.samples.add(strainedOthers, slowest.Seconds())
	if err := errors.Join(err, failed); err != nil {
		return err
	}
	err = s.samples.repeat(strainedPoll, polls, func(int) (time.Duration, error) { return s.firstPage() })
	s.samples.add(strainedMemory, ownPeak(s.process.Pid()))
	return err
}

func (t strain) firstRead(s *session) (time.Duration, error) {
	long, ok := s.home.Long[t.long]
	if !ok {
		return s.readSmall(s.home.Small[len(s.home.Small)-1])
	}
	_, took, err := s.transcript(long.ID, "", large.StepReply, large.StepPrompt(long.Turns-1))
	return took, err
}

func (t strain) cancelRead(s *session, after time.Duration) error {
	invoke := s.start(readCommand, params{ThreadID: s.home.Long[t.long].ID})
	time.Sleep(after)
	invoke.Cancel()
	used, err := cpuDuring(s.ctx, s.process, 0, 500*time.Millisecond)
	if err != nil {
		return err
	}
	s.samples.add(cancelledCPU, used.Seconds())
	return s.samples.repeat(retriedRead, 1, func(int) (time.Duration, error) { return t.firstRead(s) })
}

// probe lists and reads small threads, as another person would, until the
// function that it returns is called for the slowest answer.
func (s *session) probe() (stop func() (time.Duration, error)) {
	var (
		slowest time.Duration
		probing errgroup.Group
	)
	done := make(chan struct{})
	probing.Go(func() error {
		for i := 0; ; i++ {
			listed, listErr := s.firstPage()
			read, readErr := s.readSmall(s.home.Small[i%len(s.home.Small)])
			if err := errors.Join(listErr, readErr); err != nil {
				return fmt.Errorf("meanwhile: %w", err)
			}
			slowest = max(slowest, listed, read)
			select {
			case <-done:
				return nil
			case <-time.After(probeGap):
			}
		}
	})
	return func() (time.Duration, error) {
		close(done)
		err := probing.Wait()
		return slowest, err
	}
}

func walkAndSearch(s *session, _ large.Long) error {
	_, searchErr := s.search(s.home.Small[len(s.home.Small)-1])
	_, walkErr := s.walk()
	return errors.Join(searchErr, walkErr)
}

// readOn reads ten pages of turns, and ten of the transcript.
func readOn(s *session, thread large.Long) error {
	const transcriptTurns = 4 // of four items and an ending each
	var turnsCursor, itemsCursor string
	for n := range laterPages {
		var turnsErr, itemsErr error
		turnsCursor, _, turnsErr = s.turns(thread, n, turnsCursor)
		itemsCursor, _, itemsErr = s.transcript(thread.ID, itemsCursor, large.StepPrompt(thread.Turns-1-n*transcriptTurns))
		if err := errors.Join(turnsErr, itemsErr); err != nil {
			return err
		}
	}
	return nil
}

func readNewestTurn(s *session, thread large.Long) error {
	payload, err := s.start(turnsCommand, params{ThreadID: thread.ID, Limit: 1}).Result(s.ctx)
	if err == nil && !strings.Contains(string(payload), large.StepReply) {
		err = fmt.Errorf("the newest turn lacks its reply: %.300s", payload)
	}
	return err
}

func printEverywhere(s *session, _ large.Long) error {
	var terminals errgroup.Group
	for _, thread := range s.home.Small[:busyTerminals] {
		terminals.Go(func() error {
			_, err := s.print(thread.ID, longOutput)
			return err
		})
	}
	return terminals.Wait()
}

// flood asks for the largest pages far faster than they can be sent. Some must be refused.
func flood(s *session, thread large.Long) error {
	ctx, enough := context.WithCancel(s.ctx)
	defer enough()
	results := make(chan error, floodRequests)
	for range floodRequests {
		invoke := s.start(turnsCommand, params{ThreadID: thread.ID, Limit: 50})
		go func() {
			_, err := invoke.Result(ctx)
			if ctx.Err() != nil {
				invoke.Cancel()
			}
			results <- err
		}()
	}
	answered, refused := 0, 0
	for range floodRequests {
		err := <-results
		if _, ok := errors.AsType[*gatewaytest.Failure](err); ok {
			refused++
		} else if err == nil {
			if answered++; answered == floodPages {
				enough()
			}
		}
	}
	if answered < floodPages || refused == 0 {
		return fmt.Errorf("of %d requests, %d were answered and %d refused", floodRequests, answered, refused)
	}
	return nil
}
