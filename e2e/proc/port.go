package proc

import (
	"errors"
	"net"
	"strconv"
	"sync/atomic"
)

// A Gateway binds its port many seconds after it is chosen, so ports come from
// below the range in which the system hands them to outgoing connections.
const (
	firstPort = 21000
	lastPort  = 32000
	portStep  = 20 // a Gateway also claims a few ports after its own
)

var portsOffered atomic.Int32

// FreePort returns a loopback port that is unused, for a program that has to be told one.
func FreePort() (int, error) {
	const choices = (lastPort - firstPort) / portStep
	for range choices {
		port := firstPort + int(portsOffered.Add(1)%choices)*portStep
		if listener, err := net.Listen("tcp", Loopback(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, errors.New("no loopback port is free")
}

// Loopback is the address of a port on this machine.
func Loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }
