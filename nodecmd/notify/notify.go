// Package notify runs the user's own command when a thread needs them or has finished.
//
// An event reaches the command on standard input and in variables, and never in its
// command line, since much of it was written by a model.
package notify

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/pty/process"
	"codex-node/store/text"
)

const (
	// timeout is how long a command may run before it is ended, with all that it started.
	timeout = 30 * time.Second
	// headStart is how long the next command waits for one that is still running. Quick
	// commands so run in order, and one that hangs delays the next by no more than this.
	headStart = time.Second
	// maxQueued is how many events may await their command. Further ones are dropped and logged.
	maxQueued = 1024
	// maxLoggedBytes is how much of a failed command's output is logged.
	maxLoggedBytes = 1 << 10
)

// Options say what to run, and for what.
type Options struct {
	// Watch is [activity.Tracker.Watch].
	Watch func(ctx context.Context, tell func(activity.Event))
	// Command is asked for each event, so that it can follow the user's environment.
	Command func(context.Context) process.Command
	// After is how long a wait must last, or a turn run, to be told.
	After time.Duration
	Log   *slog.Logger
}

// Run runs the command for each event that is due, until ctx ends.
func Run(ctx context.Context, options Options) {
	events, due := make(chan activity.Event), make(chan activity.Event, maxQueued)
	var work sync.WaitGroup
	defer work.Wait()
	work.Go(func() {
		options.Watch(ctx, func(event activity.Event) {
			select {
			case events <- event:
			case <-ctx.Done():
			}
		})
	})
	work.Go(func() { runEach(ctx, options, timeout, due) })
	schedule(ctx, options.After, events, func(event activity.Event) {
		select {
		case due <- event:
		default:
			options.Log.Warn("the --notify command is too far behind; an event is dropped", "event", event.Kind, "thread", event.ThreadID)
		}
	})
}

// schedule calls tell for each event when it is due. A wait that ends before then is never told.
func schedule(ctx context.Context, after time.Duration, events <-chan activity.Event, tell func(activity.Event)) {
	var waits []activity.Event // in the order in which they fall due
	for {
		var firstDue <-chan time.Time
		if len(waits) > 0 {
			when, _ := waits[0].Due(after)
			firstDue = time.After(time.Until(when))
		}
		select {
		case <-ctx.Done():
			return
		case <-firstDue:
			tell(waits[0])
			waits = waits[1:]
		case event := <-events:
			waits = slices.DeleteFunc(waits, event.Ends)
			when, told := event.Due(after)
			switch {
			case !told:
			case event.Kind == activity.Waiting && time.Until(when) > 0:
				waits = append(waits, event)
				slices.SortStableFunc(waits, func(a, b activity.Event) int { return a.At.Compare(b.At) })
			default:
				tell(event)
			}
		}
	}
}

func runEach(ctx context.Context, options Options, timeout time.Duration, due <-chan activity.Event) {
	var commands sync.WaitGroup
	defer commands.Wait()
	for {
		var event activity.Event
		select {
		case <-ctx.Done():
			return
		case event = <-due:
		}
		command, done := options.Command(ctx), make(chan struct{})
		commands.Go(func() {
			defer close(done)
			run(ctx, command, timeout, event, options.Log)
		})
		select {
		case <-done:
		case <-time.After(headStart):
		}
	}
}

func run(ctx context.Context, command process.Command, timeout time.Duration, event activity.Event, log *slog.Logger) {
	command.Env = append(slices.Clip(command.Env),
		"CODEX_NODE_EVENT="+string(event.Kind),
		"CODEX_NODE_THREAD="+event.ThreadID,
		"CODEX_NODE_TITLE="+text.WithoutBidi(text.OneLine(event.Title, len(event.Title))),
		"CODEX_NODE_TEXT="+event.Text,
	)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var output outputHead
	exit, err := process.Run(limited, command, bytes.NewReader(event.Line()), &output, &output)
	log = log.With("event", event.Kind, "thread", event.ThreadID)
	switch {
	case ctx.Err() != nil:
	case limited.Err() != nil:
		log.Warn("the --notify command took too long and was ended", "limit", timeout, "output", output.String())
	case err != nil:
		log.Warn("the --notify command could not be started", "error", err)
	case exit != process.Exit{}:
		log.Warn("the --notify command failed", "status", exit.Code, "signal", exit.Signal, "output", output.String())
	}
}

// outputHead keeps the beginning of what is written to it.
type outputHead struct {
	mu   sync.Mutex
	kept []byte
}

func (o *outputHead) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.kept = append(o.kept, p[:min(len(p), maxLoggedBytes-len(o.kept))]...)
	return len(p), nil
}

func (o *outputHead) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.TrimSpace(text.Plain(string(o.kept)))
}
