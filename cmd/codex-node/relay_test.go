package main

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"codex-node/agent/gatewaytest"
)

// A relay script has a free address in $LISTEN, a Gateway at $GATEWAY, and one
// that trusts no proxy at $DISTRUSTFUL.
func TestRelayScripts(t *testing.T) {
	params := scriptParams(t, "testdata/relay")
	usualSetup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		gateway := gatewaytest.New(gatewaytest.Options{})
		distrustful := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"error":{"type":"proxy_attribution_required"}}`, http.StatusForbidden)
		}))
		env.Defer(gateway.Close)
		env.Defer(distrustful.Close)
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer free.Close()
		env.Setenv("LISTEN", free.Addr().String())
		env.Setenv("GATEWAY", gateway.URL)
		env.Setenv("DISTRUSTFUL", "ws://"+distrustful.Listener.Addr().String())
		return usualSetup(env)
	}
	testscript.Run(t, params)
}
