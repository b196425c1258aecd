package main

import (
	"context"

	"codex-node/nodecmd/catalog"
)

// printLive prints the thread's end and then whatever is added to it, until ctx ends.
func (s *showCommand) printLive(ctx context.Context, feed *catalog.Feed) error {
	changes, stop := s.home.Activity.Changes(ctx, s.thread.ThreadID)
	defer stop()
	defer func() {
		s.hideRunning()
		_ = s.out.Flush() // nothing is lost if this fails
	}()
	for limit := s.limit; ; limit = noLimit {
		if err := s.printNews(ctx, feed, limit); err != nil {
			return err
		}
		select {
		case <-changes:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// printNews prints the items that were added since the last call, and a wait that has begun.
func (s *showCommand) printNews(ctx context.Context, feed *catalog.Feed, limit int) error {
	// The state is read first, so that a wait never comes before the items that led to it.
	thread, err := s.home.Describe(ctx, s.thread.ThreadID)
	if err != nil {
		return err
	}
	batch, err := feed.Next(ctx, limit)
	if err != nil {
		return err
	}
	items := batch.Items
	wait := string(thread.WaitingOn) + thread.WaitingFor
	if wait != "" && wait != s.printedWait {
		items = append(items, s.home.ProgressItems(ctx, thread.ThreadID)...)
	}
	s.printedWait = wait

	if s.asJSON {
		for _, item := range items {
			if err := s.out.PrintJSONLine(item); err != nil {
				return err
			}
		}
		return s.out.Flush()
	}
	s.hideRunning()
	s.out.PrintTranscript(docsOf(items))
	if len(batch.Running) > 0 && wait == "" {
		s.out.ShowRunning(batch.Running[len(batch.Running)-1])
	}
	return s.out.Flush()
}

func (s *showCommand) hideRunning() {
	if !s.asJSON {
		s.out.HideRunning()
	}
}
