package activity

// A signal wakes one goroutine, once for any number of reasons.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// raiseFor is raise as a listener.
func (s signal) raiseFor(string) { s.raise() }
