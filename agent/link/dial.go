package link

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"

	"github.com/coder/websocket"
)

// ErrUntrustedProxy is the Gateway's refusal of a connection that was forwarded
// from an address it does not list as a proxy.
var ErrUntrustedProxy = errors.New("the Gateway does not trust the proxy or relay in front of it (HTTP 403 proxy_attribution_required)")

// Dial connects straight to the Gateway. ctx bounds the attempt only.
func Dial(ctx context.Context, g Gateway) (Conn, error) {
	socket, err := dial(ctx, g, g.Header())
	if err != nil {
		return nil, err
	}
	return socket, nil
}

// DialFor connects on behalf of peer. The Gateway then treats the connection as
// coming from there, without the trust it gives to loopback.
func DialFor(ctx context.Context, g Gateway, peer netip.Addr) (*Socket, error) {
	header := g.Header()
	header.Set("X-Forwarded-For", peer.String())
	return dial(ctx, g, header)
}

func dial(ctx context.Context, g Gateway, header http.Header) (*Socket, error) {
	if err := g.Check(); err != nil {
		return nil, &SetupError{err}
	}
	client := g.HTTPClient()
	upgrade := &upgrader{next: client.Transport}
	client.Transport = upgrade
	ws, resp, err := websocket.Dial(ctx, g.URL, &websocket.DialOptions{HTTPClient: client, HTTPHeader: header}) //nolint:bodyclose // the library does
	switch {
	case err == nil:
		ws.SetReadLimit(MaxMessageBytes)
		return &Socket{ws: ws, conn: upgrade.conn}, nil
	case resp != nil && resp.StatusCode != http.StatusSwitchingProtocols:
		return nil, explainStatus(resp)
	default:
		return nil, explainFailure(err)
	}
}

// upgrader puts a bufferedConn between the WebSocket library and the connection.
type upgrader struct {
	next http.RoundTripper
	conn *bufferedConn
}

func (u *upgrader) RoundTrip(req *http.Request) (*http.Response, error) {
	var tcp net.Conn
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { tcp = info.Conn }}
	resp, err := u.next.RoundTrip(req.WithContext(httptrace.WithClientTrace(req.Context(), trace)))
	if err != nil {
		return nil, err
	}
	if stream, upgraded := resp.Body.(io.ReadWriter); upgraded {
		if encrypted, ok := tcp.(*tls.Conn); ok {
			tcp = encrypted.NetConn()
		}
		u.conn = newBufferedConn(stream, tcp)
		resp.Body = u.conn
	}
	return resp, nil
}

func explainStatus(resp *http.Response) error {
	body, _ := io.ReadAll(resp.Body) // the library has kept its first KiB in memory
	status := resp.StatusCode
	answer := fmt.Sprintf("the Gateway's address answered HTTP %d %s", status, http.StatusText(status))
	switch {
	case status == http.StatusForbidden && bytes.Contains(body, []byte("proxy_attribution_required")):
		return &SetupError{fmt.Errorf("%w; add that proxy's address to gateway.trustedProxies in the Gateway's configuration", ErrUntrustedProxy)}
	case status/100 == 3:
		target := "elsewhere"
		if to, err := resp.Location(); err == nil {
			// A login address carries tokens in its query.
			target = "to " + (&url.URL{Scheme: to.Scheme, Host: to.Host, Path: to.Path}).String()
		}
		return &SetupError{fmt.Errorf("%s, a redirect %s, which was not followed; check --tls and --context-path, "+
			"and behind Cloudflare Access set CF_ACCESS_CLIENT_ID and CF_ACCESS_CLIENT_SECRET", answer, target)}
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return &SetupError{fmt.Errorf("%s; behind Cloudflare Access, check CF_ACCESS_CLIENT_ID and CF_ACCESS_CLIENT_SECRET", answer)}
	case status == http.StatusOK || status == http.StatusBadRequest || status == http.StatusNotFound:
		// Not a SetupError: proxies also answer so while the Gateway restarts.
		return fmt.Errorf("%s, not with a WebSocket; check --port, --tls and --context-path", answer)
	default:
		return errors.New(answer)
	}
}

func explainFailure(err error) error {
	if setup, ok := errors.AsType[*SetupError](err); ok {
		return setup
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &SetupError{fmt.Errorf("the Gateway's certificate is not trusted: %w; if it is self-signed, pin it with --tls-fingerprint", untrusted.Err)}
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return &SetupError{errors.New("the Gateway's address does not speak TLS; check the port, or use ws:// (--no-tls)")}
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	if errors.Is(err, io.EOF) {
		return errors.New("the Gateway's address hung up without an answer; if it serves TLS, use wss:// (--tls)")
	}
	return fmt.Errorf("cannot reach the Gateway: %w", ExplainNoRoute(err))
}
