package console

import (
	"time"

	"codex-node/nodecmd/activity"
)

const (
	// eventColumns fits "interrupted", and eventTitleColumns leaves room for what is asked.
	eventColumns      = 11
	eventTitleColumns = 40
	// eventIDLength is enough of an id to name its thread to another verb.
	eventIDLength = 18
)

var eventStyles = map[activity.Kind]Style{
	activity.Started:     Faint,
	activity.Resumed:     Faint,
	activity.Waiting:     bold(Yellow),
	activity.Finished:    Green,
	activity.Failed:      bold(Red),
	activity.Interrupted: Yellow,
}

// PrintEvent prints an event on one line.
func (c *Console) PrintEvent(event activity.Event) {
	c.Print(c.Styled(Faint, event.At.Local().Format(time.TimeOnly)), "  ")
	c.Print(c.Styled(eventStyles[event.Kind], Pad(string(event.Kind), eventColumns)), "  ")
	c.Print(c.Styled(Faint, SafeLine(event.ThreadID[:min(len(event.ThreadID), eventIDLength)])), "  ")
	c.Print(c.Styled(Bold, Clip(SafeLine(event.Title), eventTitleColumns)))
	if event.WaitingOn != "" {
		c.Print("  ", string(event.WaitingOn), ":")
	}
	if event.Text != "" {
		c.Print("  ", SafeLine(event.Text))
	}
	c.Print("\n")
}
