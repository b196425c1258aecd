//go:build e2e

package e2e

import (
	"net"
	"os"
	"testing"
)

func TestSuiteIsIsolated(t *testing.T) {
	for _, address := range must(net.InterfaceAddrs())(t) {
		if !address.(*net.IPNet).IP.IsLoopback() {
			t.Errorf("the tests can use the address %v", address)
		}
	}
	if first, own := must(os.Readlink("/proc/1/exe"))(t), must(os.Executable())(t); first != own {
		t.Errorf("process 1 is %s, so what the tests start could outlive them", first)
	}
}
