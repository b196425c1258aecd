package instance

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"

	"codex-node/agent/link"
	"codex-node/agent/relay"
)

// Relay says where a relay listens, and which Gateway it leads to.
type Relay struct {
	Listen  string
	Gateway link.Gateway
}

// Validate names the flag that is wrong, if one is.
func (r Relay) Validate() error {
	_, port, _ := net.SplitHostPort(r.Listen)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return errors.New("--listen needs HOST:PORT or :PORT, such as --listen :18790")
	}
	if err := r.Gateway.Check(); err != nil {
		return fmt.Errorf("--gateway: %w", err)
	}
	return nil
}

// AddressForNodes returns the relay's address as other computers are likely to reach it.
func (r Relay) AddressForNodes(certificate tls.Certificate) relay.Address {
	name, _ := os.Hostname()
	return r.address(certificate, cmp.Or(name, "localhost"))
}

// LocalAddress returns the relay's address as this computer reaches it.
func (r Relay) LocalAddress(certificate tls.Certificate) relay.Address {
	return r.address(certificate, "127.0.0.1")
}

// address uses anyHost for a relay that listens on every interface.
func (r Relay) address(certificate tls.Certificate, anyHost string) relay.Address {
	host, port, _ := net.SplitHostPort(r.Listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = anyHost
	}
	return relay.Address{HostPort: net.JoinHostPort(host, port), Fingerprint: link.Fingerprint(certificate.Certificate[0])}
}
