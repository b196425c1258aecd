package agent

import "time"

// Hurry makes the agent reconnect without its usual pauses.
func (a *Agent) Hurry() { a.backoff = func(int) time.Duration { return time.Millisecond } }
