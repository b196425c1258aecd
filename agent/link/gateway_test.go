package link

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
)

var somePin = strings.Repeat("ab", 32)

func TestCheck(t *testing.T) {
	for _, test := range []struct {
		gateway Gateway
		want    string
	}{
		{Gateway{URL: "ws://127.0.0.1:18789"}, ""},
		{Gateway{URL: "WS://LocalHost./base"}, ""},
		{Gateway{URL: "ws://[::1]:1"}, ""},
		{Gateway{URL: "ws://10.1.2.3"}, ""},
		{Gateway{URL: "ws://172.31.0.1"}, ""},
		{Gateway{URL: "ws://[::ffff:192.168.1.1]"}, ""},
		{Gateway{URL: "ws://100.100.1.1"}, ""},
		{Gateway{URL: "ws://[fd7a::1]"}, ""},
		{Gateway{URL: "ws://[fe80::1%25eth0]"}, ""},
		{Gateway{URL: "ws://mini.local"}, ""},
		{Gateway{URL: "ws://mini.tail1.TS.net"}, ""},
		{Gateway{URL: "ws://gw.example", AllowPlaintext: true}, ""},
		{Gateway{URL: "wss://203.0.113.9", Fingerprint: somePin}, ""},
		{Gateway{URL: "ws://gw.example"}, "--allow-plaintext"},
		{Gateway{URL: "ws://notts.net"}, "--allow-plaintext"},
		{Gateway{URL: "ws://127.0.0.1.example"}, "--allow-plaintext"},
		{Gateway{URL: "ws://100.128.0.1"}, "public address"},
		{Gateway{URL: "ws://203.0.113.9", AllowPlaintext: true}, "public address"},
		{Gateway{URL: "ws://[2001:db8::1]", AllowPlaintext: true}, "public address"},
		{Gateway{URL: "ws://localhost", Fingerprint: somePin}, "needs a wss://"},
		{Gateway{URL: "wss://gw.example", Fingerprint: "abc"}, "64 hex digits"},
		{Gateway{URL: "wss://gw.example", AccessClientID: "id"}, "CF_ACCESS_CLIENT_SECRET"},
		{Gateway{URL: "wss://gw.example:70000"}, "1 to 65535"},
		{Gateway{URL: "wss://me:hunter2@gw.example"}, "user name or password"},
		{Gateway{URL: "wss://me:hunter2@gw example"}, "not a URL"},
		{Gateway{URL: "gw.example:18789"}, "must look like"},
		{Gateway{}, "must look like"},
	} {
		err := test.gateway.Check()
		if (err == nil) != (test.want == "") || err != nil && (!strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%+v: got %v, want %q", test.gateway, err, test.want)
		}
	}
}

func TestAPrivateNameMustResolveToAPrivateAddress(t *testing.T) {
	for address, allowed := range map[string]bool{"100.64.0.7:80": true, "[::1]:80": true, "203.0.113.9:80": false} {
		if err := refusePublic("tcp", address, nil); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestParseFingerprint(t *testing.T) {
	colons := strings.Repeat("AB:", 31) + "AB"
	for _, text := range []string{somePin, " " + somePin + "\r\n", "\ufeffSHA256:" + somePin, colons, "sha256 Fingerprint=" + colons, strings.Repeat("AB ", 32)} {
		if got, err := ParseFingerprint(text); got != somePin {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	for _, text := range []string{"", somePin[2:], somePin + "ab", "sha1:" + somePin, "zz" + somePin[2:]} {
		if _, err := ParseFingerprint(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestUpgradeRequest(t *testing.T) {
	requests := make(chan *http.Request, 1)
	record := func(w http.ResponseWriter, r *http.Request) { requests <- r; accepting(echo)(w, r) }
	for wantSecret, g := range map[string]Gateway{"secret": pinnedGateway(t, record), "": plainGateway(t, record)} {
		g.URL += "/team/a%20b"
		g.AccessClientID, g.AccessClientSecret = "id", "secret\n"
		mustDial(t, g)
		r := <-requests
		if r.URL.Path != "/team/a b" || r.Header.Get("CF-Access-Client-Secret") != wantSecret {
			t.Errorf("%s: path %q, headers %v", g.URL, r.URL.Path, r.Header)
		}
		if r.Header.Get("Origin")+r.Header.Get("X-Forwarded-For") != "" {
			t.Errorf("%s: headers %v", g.URL, r.Header)
		}
	}
	socket, err := DialFor(t.Context(), plainGateway(t, record), netip.MustParseAddr("192.0.2.7"))
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	if got := (<-requests).Header.Values("X-Forwarded-For"); len(got) != 1 || got[0] != "192.0.2.7" {
		t.Errorf("X-Forwarded-For: %q", got)
	}
}

func TestFailuresAreExplained(t *testing.T) {
	var leaked atomic.Int32
	bystander := func(http.ResponseWriter, *http.Request) { leaked.Add(1) }
	answering := func(status int, body string) Gateway {
		return plainGateway(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) })
	}
	login := strings.Replace(plainGateway(t, bystander).URL, "ws", "http", 1) + "/login"
	redirecting := pinnedGateway(t, http.RedirectHandler(login+"?token=hunter2", http.StatusFound).ServeHTTP)
	redirecting.AccessClientID, redirecting.AccessClientSecret = "id", "hunter2"

	for name, test := range map[string]struct {
		gateway Gateway
		want    string
		setup   bool
	}{
		"wrong pin":       {Gateway{URL: pinnedGateway(t, bystander).URL, Fingerprint: somePin}, "not the pinned " + somePin, true},
		"self-signed":     {Gateway{URL: pinnedGateway(t, bystander).URL}, "--tls-fingerprint", true},
		"no TLS there":    {Gateway{URL: strings.Replace(plainGateway(t, bystander).URL, "ws", "wss", 1)}, "--no-tls", true},
		"TLS there":       {Gateway{URL: strings.Replace(pinnedGateway(t, bystander).URL, "wss", "ws", 1)}, "--tls", false},
		"redirect":        {redirecting, "a redirect to " + login + ",", true},
		"untrusted proxy": {answering(403, `{"error":{"type":"proxy_attribution_required"}}`), "gateway.trustedProxies", true},
		"access denied":   {answering(403, "no"), "CF_ACCESS_CLIENT_ID", true},
		"wrong path":      {answering(404, "no"), "--context-path", false},
		"Gateway down":    {answering(502, "no"), "502 Bad Gateway", false},
	} {
		_, err := Dial(t.Context(), test.gateway)
		_, setup := errors.AsType[*SetupError](err)
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") || setup != test.setup {
			t.Errorf("%s: got %v (setup: %t)", name, err, setup)
		}
	}
	if n := leaked.Load(); n != 0 {
		t.Errorf("%d requests reached a server that was not to be trusted", n)
	}
}

func TestAStalledUpgradeEndsWithItsContext(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			cancel()
			<-t.Context().Done()
		}
	}()
	if _, err := Dial(ctx, Gateway{URL: "ws://" + listener.Addr().String()}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
