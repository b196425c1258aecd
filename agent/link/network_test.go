package link

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAProxyOnlyGetsTLS(t *testing.T) {
	env := map[string]string{"https_proxy": "proxy.example:3128", "HTTP_PROXY": "proxy.example:3128", "NO_PROXY": ".near.example"}
	network := NetworkFrom(func(name string) string { return env[name] })
	for address, want := range map[string]bool{"http://gw.example": false, "https://gw.example": true, "https://gw.near.example": false} {
		target, _ := url.Parse(address)
		if got, _ := network.proxyFor(&http.Request{URL: target}); (got != nil) != want {
			t.Errorf("%s goes through %v", address, got)
		}
	}
}

func TestANetworksAuthoritiesAreTrusted(t *testing.T) {
	server := httptest.NewTLSServer(accepting(echo))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for network, want := range map[Network]bool{{}: false, {CertFile: file + ".gone"}: false, {CertFile: file}: true, {CertDir: filepath.Dir(file)}: true} {
		conn, err := Dial(t.Context(), Gateway{URL: strings.Replace(server.URL, "http", "ws", 1), Network: &network})
		if err == nil {
			conn.Close()
		}
		if (err == nil) != want {
			t.Errorf("%+v: %v", network, err)
		}
	}
}
