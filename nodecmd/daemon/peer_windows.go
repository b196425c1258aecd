package daemon

// supported is false although Codex has a daemon on Windows: a socket there does not
// tell which user is at its other end, nor a lock which process holds it.
const supported = false

func peerOf(int) (pid, uid int, err error) { return 0, 0, ErrUnsupported }
