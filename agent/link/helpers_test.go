package link

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// accepting upgrades each request and hands the WebSocket to serve.
func accepting(serve func(context.Context, *websocket.Conn)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ws, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer func() { _ = ws.CloseNow() }()
		ws.SetReadLimit(MaxMessageBytes)
		serve(r.Context(), ws)
	}
}

func echo(ctx context.Context, ws *websocket.Conn) {
	for {
		kind, message, err := ws.Read(ctx)
		if err != nil || ws.Write(ctx, kind, message) != nil {
			return
		}
	}
}

func plainGateway(tb testing.TB, handler http.HandlerFunc) Gateway {
	server := httptest.NewServer(handler)
	tb.Cleanup(server.Close)
	return Gateway{URL: strings.Replace(server.URL, "http", "ws", 1)}
}

func pinnedGateway(tb testing.TB, handler http.HandlerFunc) Gateway {
	server := httptest.NewTLSServer(handler)
	tb.Cleanup(server.Close)
	return Gateway{URL: strings.Replace(server.URL, "http", "ws", 1), Fingerprint: Fingerprint(server.Certificate().Raw)}
}

func mustDial(tb testing.TB, g Gateway) Conn {
	tb.Helper()
	conn, err := Dial(tb.Context(), g)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { conn.Close() })
	return conn
}
