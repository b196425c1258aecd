package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/e2e/bench/large"
	"codex-node/e2e/codex"
	"codex-node/e2e/node"
	"codex-node/e2e/proc"
	"codex-node/nodecmd/activity"
)

const (
	approvalsTimed = 10
	eventGoal      = 100 * time.Millisecond

	// Each streaming turn records an item this often, which is more than a real model manages.
	streamingTurns = 10
	streamingPace  = 200 * time.Millisecond
	streamingSpan  = 30 * time.Second

	// The stock node uses 4.5 s of CPU in this time, and the goal is a hundredth of that.
	watchingSpan = 65 * time.Second
	watchingGoal = 45 * time.Millisecond
)

// events measures `codex-node watch`, which does what a service with --notify does.
func (b *bench) events(ctx context.Context, home *large.Home) error {
	announce("Timing events")
	delays, err := b.timeApprovals(ctx)
	if err != nil {
		return fmt.Errorf("timing approvals: %w", err)
	}
	streaming, err := b.cpuWhileStreaming(ctx)
	if err != nil {
		return fmt.Errorf("streaming: %w", err)
	}
	idle, err := b.cpuWhileWatching(ctx, home)
	if err != nil {
		return fmt.Errorf("watching: %w", err)
	}
	printHeading("Events", "Measure", "codex-node", "Goal", "Result")
	row := func(name string, value, goal time.Duration) {
		printRow(name, seconds(value.Seconds()), seconds(goal.Seconds()), verdict(value <= goal))
	}
	row("From the prompt at the desk to its event, a thread's first", delays[0], eventGoal)
	row(fmt.Sprintf("The same, the slowest of %d", len(delays)), slices.Max(delays), eventGoal)
	row(fmt.Sprintf("CPU in %v with %d turns streaming", streamingSpan, streamingTurns), streaming, streamingSpan/100)
	row(fmt.Sprintf("CPU in %v of watching the large home", watchingSpan), idle, watchingGoal)
	return nil
}

// A watcher is a running `codex-node watch`.
type watcher struct {
	*proc.Process
	// events has each event with the time at which it was printed.
	events chan activity.Event
}

func (b *bench) startWatcher(ctx context.Context, user *codex.Home) (*watcher, error) {
	cmd := (&node.Node{Binary: b.binary, Home: user}).Command(ctx, "watch", "--json")
	output, stdout := io.Pipe()
	cmd.Stdout = stdout
	process, err := proc.Start(cmd)
	if err != nil {
		return nil, err
	}
	w := &watcher{process, make(chan activity.Event, 1000)} // more than any measurement makes
	go func() {
		<-process.Done()
		stdout.Close()
	}()
	go func() {
		defer close(w.events)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			var event activity.Event
			_ = json.Unmarshal(lines.Bytes(), &event) // then it is not the event that is expected
			event.At = time.Now()
			w.events <- event
		}
	}()
	if err := process.Until(ctx, func() error { return node.IsWatching(process) }); err != nil {
		process.Kill()
		return nil, err
	}
	return w, nil
}

// expect returns the last of the next events, which must be of those kinds.
func (w *watcher) expect(kinds ...activity.Kind) (event activity.Event, err error) {
	for _, kind := range kinds {
		select {
		case event = <-w.events:
		case <-time.After(proc.Timeout):
			return event, fmt.Errorf("no %s event came", kind)
		}
		if event.Kind != kind {
			return event, fmt.Errorf("got %+v, want %s", event, kind)
		}
	}
	return event, nil
}

// inNewHome runs work with a Codex home of its own, which is being watched.
func (b *bench) inNewHome(ctx context.Context, options codex.Options, work func(*codex.Home, *watcher) error) error {
	dir, err := os.MkdirTemp(b.dir, "user")
	if err != nil {
		return err
	}
	home, err := codex.NewHome(b.codex, dir, options)
	if err != nil {
		return err
	}
	defer home.Close()
	w, err := b.startWatcher(ctx, home)
	if err != nil {
		return err
	}
	defer w.Kill()
	return work(home, w)
}

// timeApprovals counts from the last moment at which the window was seen without its
// prompt, which is against us. An event that comes before the prompt counts as zero.
func (b *bench) timeApprovals(ctx context.Context) (delays []time.Duration, err error) {
	err = b.inNewHome(ctx, codex.Options{Daemon: true, Asks: true}, func(home *codex.Home, w *watcher) error {
		window, err := home.OpenWindow(ctx)
		if err != nil {
			return err
		}
		defer window.Close()
		for i := range approvalsTimed {
			delay, err := timeApproval(ctx, window, w, fmt.Sprint("[approve] number ", i))
			if err != nil {
				return err
			}
			delays = append(delays, delay)
		}
		return nil
	})
	return delays, err
}

func timeApproval(ctx context.Context, window *codex.Window, w *watcher, prompt string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, proc.Timeout)
	defer cancel()
	if err := window.Submit(ctx, prompt); err != nil {
		return 0, err
	}
	notYet := time.Now()
	for {
		lookedAt := time.Now()
		if strings.Contains(window.Text(), "Would you like to run") {
			break
		}
		if ctx.Err() != nil {
			return 0, fmt.Errorf("no approval was asked for:\n%s", window.Text())
		}
		notYet = lookedAt
	}
	event, err := w.expect(activity.Started, activity.Waiting)
	if err := errors.Join(err, window.Accept()); err != nil {
		return 0, err
	}
	_, err = w.expect(activity.Resumed, activity.Finished)
	return max(0, event.At.Sub(notYet)), errors.Join(err, window.See(ctx, codex.Reply(prompt)))
}

func (b *bench) cpuWhileStreaming(ctx context.Context) (used time.Duration, err error) {
	err = b.inNewHome(ctx, codex.Options{}, func(home *codex.Home, w *watcher) error {
		const prompt = "Think aloud"
		var steps []codex.Step
		for range 10 * streamingSpan / streamingPace { // Codex is killed long before the end
			steps = append(steps, codex.Think(strings.Repeat("Weighing it. ", 40)), codex.Pause(streamingPace))
		}
		home.Model.Script(prompt, steps...)
		server, err := home.AppServer(ctx)
		if err != nil {
			return err
		}
		var thread string
		for range streamingTurns {
			thread, err = server.StartThread(codex.Params{"cwd": home.Project})
			if err := errors.Join(err, server.BeginTurn(thread, prompt)); err != nil {
				return err
			}
		}
		go server.WaitTurn(thread) //nolint:errcheck // it keeps Codex's output flowing until Codex is killed
		if _, err := w.expect(slices.Repeat([]activity.Kind{activity.Started}, streamingTurns)...); err != nil {
			return err
		}
		used, err = cpuDuring(ctx, w.Process, time.Second, streamingSpan)
		if len(w.events) > 0 {
			return fmt.Errorf("a turn did not keep streaming: %+v", <-w.events)
		}
		return err
	})
	return used, err
}

func (b *bench) cpuWhileWatching(ctx context.Context, home *large.Home) (time.Duration, error) {
	user, err := b.user(home)
	if err != nil {
		return 0, err
	}
	w, err := b.startWatcher(ctx, user)
	if err != nil {
		return 0, err
	}
	defer w.Kill()
	return cpuDuring(ctx, w.Process, 2*time.Second, watchingSpan)
}
