package link

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// net/http lets a TLS handshake outlive its cancelled request.
	tlsHandshakeTimeout = 20 * time.Second
	// Enough for a login proxy's cookies.
	maxResponseHeaderBytes = 256 << 10
)

// Gateway says where a Gateway is and how to trust it.
type Gateway struct {
	// URL is ws:// or wss://, with the path that a proxy may need.
	URL string
	// Fingerprint pins the certificate, in place of the chain and name checks.
	Fingerprint string
	// Cloudflare Access credentials. They are sent over TLS only.
	AccessClientID, AccessClientSecret string
	// AllowPlaintext permits ws:// to a name that is not known to be private.
	AllowPlaintext bool
	// Network is nil for that of this process's environment.
	Network *Network
}

// Check reports what is wrong with g, without touching the network.
func (g Gateway) Check() error {
	u, err := url.Parse(g.URL)
	if err != nil {
		// The outer error repeats the address, which may hold a password.
		return fmt.Errorf("the Gateway address is not a URL: %w", errors.Unwrap(err))
	}
	isWebSocket := u.Scheme == "ws" || u.Scheme == "wss"
	if !isWebSocket || u.Hostname() == "" {
		return errors.New("the Gateway address must look like ws://HOST:PORT or wss://HOST:PORT")
	}
	if u.User != nil {
		return errors.New("the Gateway address must not hold a user name or password")
	}
	if u.Port() != "" {
		if port, err := strconv.ParseUint(u.Port(), 10, 16); err != nil || port == 0 {
			return fmt.Errorf("the Gateway's port must be 1 to 65535, not %s", u.Port())
		}
	}
	if u.Scheme == "ws" {
		if g.Fingerprint != "" {
			return errors.New("a TLS fingerprint needs a wss:// address (--tls)")
		}
		return checkPlaintext(u.Hostname(), g.AllowPlaintext)
	}
	if (g.AccessClientID == "") != (g.AccessClientSecret == "") {
		return errors.New("set both CF_ACCESS_CLIENT_ID and CF_ACCESS_CLIENT_SECRET, or neither")
	}
	if g.Fingerprint != "" {
		_, err = ParseFingerprint(g.Fingerprint)
	}
	return err
}

func checkPlaintext(host string, allowed bool) error {
	if ip, err := netip.ParseAddr(host); err == nil {
		if !isPrivate(ip) {
			return fmt.Errorf("ws:// to the public address %s would expose the token and the transcripts; use wss:// (--tls)", host)
		}
		return nil
	}
	name := strings.TrimSuffix(strings.ToLower(host), ".")
	if allowed || name == "localhost" || strings.HasSuffix(name, ".local") || strings.HasSuffix(name, ".ts.net") {
		return nil
	}
	return fmt.Errorf("ws:// to %s is not encrypted; use wss:// (--tls), or --allow-plaintext if that name is on a private network", host)
}

func isPrivate(ip netip.Addr) bool {
	ip = ip.Unmap()
	tailnet := netip.PrefixFrom(netip.AddrFrom4([4]byte{100, 64}), 10)
	return ip.IsLoopback() || ip.IsPrivate() || ip.IsLinkLocalUnicast() || tailnet.Contains(ip)
}

// refusePublic vets what a private-looking name resolved to. With Tailscale
// down, for one, a ts.net name can lead to a public address.
func refusePublic(_, address string, _ syscall.RawConn) error {
	peer, err := netip.ParseAddrPort(address)
	if err == nil && !isPrivate(peer.Addr()) {
		return errors.New("not a private address, so ws:// is refused; use wss:// (--tls)")
	}
	return err
}

func (g Gateway) encrypted() bool {
	u, err := url.Parse(g.URL)
	if err != nil {
		return false
	}
	return u.Scheme == "wss" || u.Scheme == "https"
}

// Header returns the headers for a request to this Gateway's own origin.
func (g Gateway) Header() http.Header {
	header := http.Header{"User-Agent": {"codex-node"}}
	if g.encrypted() && g.AccessClientID != "" {
		header.Set("CF-Access-Client-Id", strings.TrimSpace(g.AccessClientID))
		header.Set("CF-Access-Client-Secret", strings.TrimSpace(g.AccessClientSecret))
	}
	return header
}

// HTTPClient returns a client that checks the pin before it sends anything and
// hands a redirect back instead of following it.
func (g Gateway) HTTPClient() *http.Client {
	dialer := &net.Dialer{}
	if !g.encrypted() && !g.AllowPlaintext {
		dialer.Control = refusePublic
	}
	network := cmp.Or(g.Network, NetworkFrom(os.Getenv))
	transport := &http.Transport{
		Proxy:                  network.proxyFor,
		DialContext:            dialer.DialContext,
		TLSHandshakeTimeout:    tlsHandshakeTimeout,
		MaxResponseHeaderBytes: maxResponseHeaderBytes,
		DisableKeepAlives:      true,
	}
	if g.Fingerprint != "" {
		transport.TLSClientConfig = PinnedTLS(g.Fingerprint)
	} else if g.encrypted() {
		transport.TLSClientConfig = network.tlsConfig()
	}
	return &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
