package link

import (
	"errors"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestNoRouteIsExplainedOnAMac(t *testing.T) {
	for _, c := range []struct {
		system    string
		errno     syscall.Errno
		explained bool
	}{{"darwin", syscall.EHOSTUNREACH, true}, {"darwin", syscall.ECONNREFUSED, false}, {"linux", syscall.EHOSTUNREACH, false}} {
		err := explainNoRoute(&net.OpError{Op: "dial", Net: "tcp", Err: os.NewSyscallError("connect", c.errno)}, c.system)
		if strings.Contains(err.Error(), "Local Network") != c.explained || !errors.Is(err, c.errno) {
			t.Errorf("%s: %v", c.system, err)
		}
	}
}
