package server

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"codex-node/agent/relay"
)

const (
	// CertificateFile holds the relay's key and certificate, in the state folder.
	CertificateFile = "relay.pem"
	// certificateFormat is the file's first line. PEM readers skip it.
	certificateFormat = "codex-node relay identity, format 1"
)

// NewCertificateAdvice is for a relay that has just made its certificate, and cannot
// know whether it had another before.
const NewCertificateAdvice = "if an earlier " + CertificateFile + " was lost, restore it or give each node a new pairing: " + relay.PairAgain

// LacksCertificate reports whether LoadCertificate would make a new one.
func LacksCertificate(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, CertificateFile))
	return errors.Is(err, fs.ErrNotExist)
}

// LoadCertificate returns the certificate kept in dir, making it the first time.
// A damaged one is never replaced, since every node has pinned it.
func LoadCertificate(dir string) (tls.Certificate, error) {
	path := filepath.Join(dir, CertificateFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = createCertificate(path)
		if err == nil || errors.Is(err, fs.ErrExist) {
			text, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("the relay's certificate: %w", err)
	}
	certificate, err := tls.X509KeyPair(text, text)
	first, _, _ := bytes.Cut(text, []byte("\n"))
	if string(bytes.Trim(first, "\ufeff\r ")) != certificateFormat {
		err = fmt.Errorf("it does not begin with %q", certificateFormat)
	}
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("cannot use %s: %w; restore it, or delete it and give every node a new pairing: %s", path, err, relay.PairAgain)
	}
	return certificate, nil
}

func createCertificate(path string) error {
	text, err := newCertificate()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), CertificateFile+".*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(text)
	err = cmp.Or(err, draft.Sync(), draft.Close())
	if err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace what another process has just made.
	return os.Link(draft.Name(), path)
}

func newCertificate() ([]byte, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "codex-node relay"},
		NotBefore: time.Now(),
		NotAfter:  time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC), // RFC 5280's "no expiry"
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	key, err := x509.MarshalPKCS8PrivateKey(private)
	return slices.Concat([]byte(certificateFormat+"\n"),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), err
}
