package daemon

import "golang.org/x/sys/unix"

const supported = true

// peerOf returns the process at the other end of a Unix socket.
func peerOf(socket int) (pid, uid int, err error) {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, 0, err
	}
	return int(peer.Pid), int(peer.Uid), nil
}
