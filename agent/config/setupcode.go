package config

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/agent/link"
	"codex-node/store/text"
)

const (
	maxSetupCodeBytes = 24 << 10
	joinTimeout       = 15 * time.Second
	setupCodePrefix   = "oc-pair://"
)

var errJoinSpent = errors.New("the join URL has been used or has expired; make another with `openclaw devices join-code`")

// setupCode is an invitation from a Gateway, good for one connect.
type setupCode struct {
	URL            string   `json:"url"`
	URLs           []string `json:"urls"`
	BootstrapToken string   `json:"bootstrapToken"`
	TLSFingerprint string   `json:"tlsFingerprint"`
}

// parsePair reads what was given to --pair: a setup code, or else a URL to
// fetch one from. No error repeats the text, which is a secret.
func parsePair(pasted string) (*setupCode, *url.URL, error) {
	if len(pasted) > 2*maxSetupCodeBytes {
		return nil, nil, errors.New("--pair is far too long for a setup code")
	}
	// A terminal or a mail breaks a long code into lines, and chat adds quotes.
	pasted = strings.Join(strings.Fields(pasted), "")
	pasted = strings.Trim(text.TrimBOM(pasted), "\"'`<>")
	scheme, rest, isURL := strings.Cut(pasted, "://")
	scheme = strings.ToLower(scheme)
	switch {
	case scheme == "https" || scheme == "http":
		join, err := parseJoinURL(pasted)
		return nil, join, err
	case scheme+"://" == setupCodePrefix:
		pasted = rest
	case isURL:
		return nil, nil, errors.New("--pair takes a setup code or an https:// join URL; give a Gateway's address with --host and --port, and a relay's with --relay")
	}
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(pasted, "="))
	if err != nil {
		return nil, nil, errors.New("--pair is not a setup code or a join URL; check that all of it was copied")
	}
	code, err := decodeSetupCode(data)
	return code, nil, err
}

func parseJoinURL(pasted string) (*url.URL, error) {
	join, err := url.Parse(pasted)
	if err != nil || join.Hostname() == "" || join.User != nil || !strings.Contains(join.Path, "/j/") {
		return nil, errors.New("a join URL looks like https://HOST/j/CODE; make one with `openclaw devices join-code`")
	}
	host := strings.ToLower(join.Hostname())
	if join.Scheme == "http" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, errors.New("a join URL needs https:// unless the Gateway is on this computer; give the setup code itself instead")
	}
	return join, nil
}

func decodeSetupCode(data []byte) (*setupCode, error) {
	var code setupCode
	if json.Unmarshal(data, &code) != nil {
		return nil, errors.New("the setup code cannot be read; check that all of it was copied")
	}
	if code.URL == "" || code.BootstrapToken == "" {
		return nil, errors.New("the setup code lacks the Gateway's address or a token; make another with `openclaw devices join-code`")
	}
	return &code, nil
}

// fetchSetupCode spends a join URL. trust gives the pin and the Access credentials.
func fetchSetupCode(ctx context.Context, join *url.URL, trust link.Gateway) (*setupCode, error) {
	ctx, cancel := context.WithTimeout(ctx, joinTimeout)
	defer cancel()
	trust.URL = join.String()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, trust.URL, nil)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	request.Header = trust.Header()
	response, err := trust.HTTPClient().Do(request)
	if err != nil {
		// The outer error repeats the URL.
		return nil, fmt.Errorf("fetching the join URL from %s: %w", join.Host, link.ExplainNoRoute(errors.Unwrap(err)))
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusNotFound:
		return nil, errJoinSpent
	case status/100 == 3:
		return nil, fmt.Errorf("%s answered the join URL with a redirect, which is not followed; behind Cloudflare Access, set CF_ACCESS_CLIENT_ID and CF_ACCESS_CLIENT_SECRET", join.Host)
	case status != http.StatusOK:
		return nil, fmt.Errorf("%s answered the join URL with HTTP %d", join.Host, status)
	}
	data, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxSetupCodeBytes))
	if err != nil {
		return nil, fmt.Errorf("reading the setup code from %s: %w", join.Host, err)
	}
	return decodeSetupCode(data)
}
