package link

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"os"
	"path/filepath"

	"golang.org/x/net/http/httpproxy"
)

// Network is the proxy to go through, and the certificate authorities to trust
// besides the system's. It is a value because install and doctor must dial as the
// service will, whose environment is not theirs.
type Network struct {
	Proxy, NoProxy    string
	CertFile, CertDir string
}

// NetworkFrom reads the variables that Go's own libraries read.
func NetworkFrom(getenv func(string) string) *Network {
	return &Network{
		Proxy:    cmp.Or(getenv("HTTPS_PROXY"), getenv("https_proxy")),
		NoProxy:  cmp.Or(getenv("NO_PROXY"), getenv("no_proxy")),
		CertFile: getenv("SSL_CERT_FILE"),
		CertDir:  getenv("SSL_CERT_DIR"),
	}
}

// proxyFor names a proxy for TLS only, since it could read all of a plaintext link.
func (n *Network) proxyFor(req *http.Request) (*url.URL, error) {
	config := httpproxy.Config{HTTPSProxy: n.Proxy, NoProxy: n.NoProxy}
	return config.ProxyFunc()(req.URL)
}

// tlsConfig returns nil when the system's authorities are all. It skips what it
// cannot read, and the handshake then says that the certificate is not trusted.
func (n *Network) tlsConfig() *tls.Config {
	if n.CertFile == "" && n.CertDir == "" {
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	files := []string{n.CertFile}
	for _, dir := range filepath.SplitList(n.CertDir) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	for _, file := range files {
		if pem, err := os.ReadFile(file); err == nil {
			roots.AppendCertsFromPEM(pem)
		}
	}
	return &tls.Config{RootCAs: roots}
}
