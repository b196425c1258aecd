// Package relay is a node's way to a Gateway through `codex-node relay`, which
// keeps typing instant while large messages cross a slow link.
package relay

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"codex-node/agent/link"
)

// PairAgain tells the user what a node needs once its relay has a new certificate.
// The new address alone is not enough, since a pairing is bound to the certificate.
const PairAgain = "get a code with `openclaw devices join-code`, then on the node's computer run: " +
	"codex-node install --relay ADDRESS --pair CODE, with the address that the relay now prints"

// Address names a relay and pins its certificate.
type Address struct {
	HostPort    string
	Fingerprint string
}

// ParseAddress reads relay://HOST:PORT/SHA256.
func ParseAddress(text string) (Address, error) {
	const form = "a relay address looks like relay://HOST:PORT/SHA256, as `codex-node relay` prints it"
	u, err := url.Parse(strings.Trim(text, "\ufeff\u00a0 \t\r\n"))
	if err != nil || u.Scheme != "relay" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return Address{}, errors.New(form)
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	if err != nil || port == 0 {
		return Address{}, fmt.Errorf("the relay's port must be 1 to 65535; %s", form)
	}
	fingerprint, err := link.ParseFingerprint(strings.Trim(u.Path, "/"))
	if err != nil {
		return Address{}, fmt.Errorf("the relay's address must end in 64 hex digits; %s", form)
	}
	return Address{net.JoinHostPort(u.Hostname(), strconv.FormatUint(port, 10)), fingerprint}, nil
}

func (a Address) String() string {
	return (&url.URL{Scheme: "relay", Host: a.HostPort, Path: "/" + a.Fingerprint}).String()
}
