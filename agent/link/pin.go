package link

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"codex-node/store/text"
)

// Fingerprint returns the pin of a DER certificate.
func Fingerprint(certificate []byte) string {
	sum := sha256.Sum256(certificate)
	return hex.EncodeToString(sum[:])
}

// ParseFingerprint turns a SHA-256 as OpenClaw, OpenSSL or a browser prints it
// into 64 lowercase hex digits.
func ParseFingerprint(typed string) (string, error) {
	digits := strings.Join(strings.Fields(strings.ToLower(text.TrimBOM(typed))), "")
	for _, label := range []string{"sha256", "sha-256", "fingerprint", "="} {
		digits = strings.TrimPrefix(digits, label)
	}
	digits = strings.ReplaceAll(digits, ":", "")
	if sum, err := hex.DecodeString(digits); err != nil || len(sum) != sha256.Size {
		return "", errors.New("a TLS fingerprint is the certificate's SHA-256, as 64 hex digits")
	}
	return digits, nil
}

// PinError is a certificate other than the pinned one.
type PinError struct{ Got, Want string }

func (e *PinError) Error() string {
	return fmt.Sprintf("the server's certificate has the fingerprint %s, not the pinned %s; "+
		"nothing was sent. If it was replaced on purpose, give the new fingerprint", e.Got, e.Want)
}

// PinnedTLS trusts the one certificate with that fingerprint. Any other fails
// the handshake with a *SetupError, so nothing is ever sent to its owner.
func PinnedTLS(fingerprint string) *tls.Config {
	return &tls.Config{
		InsecureSkipVerify: true, //nolint:gosec // the pin replaces the chain and name checks
		VerifyConnection: func(state tls.ConnectionState) error {
			want, err := ParseFingerprint(fingerprint)
			if err != nil {
				return &SetupError{err}
			}
			if got := Fingerprint(state.PeerCertificates[0].Raw); got != want {
				return &SetupError{&PinError{Got: got, Want: want}}
			}
			return nil
		},
	}
}
