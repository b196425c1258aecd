package agent

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"codex-node/agent/link"
	"codex-node/agent/state"
	"codex-node/nodecmd"
)

const (
	challengeFrame = `{"type":"event","event":"connect.challenge","payload":{"nonce":"n","ts":1}}`
	helloFrame     = `{"type":"res","id":"1","ok":true,"payload":{"auth":{"deviceToken":"t"},"policy":{"tickIntervalMs":30000}}}`
)

func refusalFrame(fields string) string {
	return `{"type":"res","id":"1","ok":false,"error":{"message":"no",` + fields + `}}`
}

// scriptedConn says its frames and then nothing, on the test's own clock.
type scriptedConn struct {
	frames  []string
	opened  time.Time
	closed  chan struct{}
	closing sync.Once
}

func (c *scriptedConn) Read() ([]byte, error) {
	if len(c.frames) == 0 {
		<-c.closed
		return nil, io.ErrClosedPipe
	}
	frame := c.frames[0]
	c.frames = c.frames[1:]
	if frame == "" {
		return nil, io.ErrUnexpectedEOF
	}
	return []byte(frame), nil
}

func (c *scriptedConn) Write(link.Message) error { return nil }
func (c *scriptedConn) LastHeard() time.Time     { return c.opened }
func (c *scriptedConn) Close() error {
	c.closing.Do(func() { close(c.closed) })
	return nil
}

// Each case is two hours of a Gateway that always behaves the same.
func TestRetriesNeverStopAndKeepTheirPace(t *testing.T) {
	const jitter = firstBackoff / 4
	for _, c := range []struct {
		name        string
		frames      []string // none: the dial fails; "" cuts the connection
		least, most time.Duration
		state       State
		says        string
	}{
		{"refused connections", nil, firstBackoff, maxBackoff + jitter, Connecting, "connection refused"},
		{"abrupt closes", []string{challengeFrame, helloFrame, ""}, firstBackoff, maxBackoff + jitter, Connecting, "unexpected EOF"},
		{"a stalled handshake", []string{challengeFrame}, handshakeTimeout, handshakeTimeout + maxBackoff + jitter, Connecting, "handshake in time"},
		{"a dead socket", []string{challengeFrame, helloFrame}, time.Minute, 70 * time.Second, Connecting, "nothing came from the Gateway"},
		{"no approval", []string{challengeFrame, refusalFrame(`"details":{"code":"PAIRING_REQUIRED","requestId":"abc-1"}`)},
			5 * time.Second, 10 * time.Second, AwaitingDeviceApproval, "openclaw devices approve abc-1"},
		{"a request id that is not plain", []string{challengeFrame, refusalFrame(`"details":{"code":"PAIRING_REQUIRED","requestId":"a; rm x"}`)},
			5 * time.Second, 10 * time.Second, AwaitingDeviceApproval, "openclaw devices approve <requestId>"},
		{"another protocol", []string{challengeFrame, refusalFrame(`"details":{"code":"PROTOCOL_MISMATCH","expectedProtocol":5}`)},
			refusedRetry, refusedRetry, Refused, "wants 5"},
		{"a lockout", []string{challengeFrame, refusalFrame(`"retryAfterMs":300000,"details":{"code":"AUTH_RATE_LIMITED"}`)},
			5 * time.Minute, 5 * time.Minute, Refused, "too many attempts"},
		{"a Gateway that is starting", []string{challengeFrame, refusalFrame(`"code":"UNAVAILABLE","retryAfterMs":4000`)},
			4 * time.Second, 4 * time.Second, Connecting, "UNAVAILABLE"},
		{"details of a new shape", []string{`{"type":"event","event":"new","payload":[]}`, challengeFrame, refusalFrame(`"code":"NEW","details":"text"`)},
			refusedRetry, refusedRetry, Refused, "no (NEW)"},
	} {
		t.Run(c.name, func(t *testing.T) {
			folder, err := state.Open(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			defer folder.Close()
			node := nodecmd.New(nodecmd.Options{CodexHome: t.TempDir(), UploadDir: t.TempDir(), Log: slog.New(slog.DiscardHandler)})
			defer node.Close()

			synctest.Test(t, func(t *testing.T) {
				var log bytes.Buffer
				var dials []time.Time
				a := New(folder, node, Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
				a.dial = func(context.Context) (link.Conn, error) {
					dials = append(dials, time.Now())
					if c.frames == nil {
						return nil, errors.New("connection refused")
					}
					return &scriptedConn{frames: c.frames, opened: time.Now(), closed: make(chan struct{})}, nil
				}
				ctx, cancel := context.WithTimeout(t.Context(), 2*time.Hour)
				defer cancel()
				a.Run(ctx)

				for i, next := range append(dials[1:], time.Now()) {
					gap := next.Sub(dials[i])
					tooSoon := gap < c.least && i < len(dials)-1
					if gap > c.most || tooSoon {
						t.Fatalf("attempt %d came after %s", i+2, gap)
					}
				}
				status := a.Status()
				if status.State != c.state || !strings.Contains(status.Fix+status.LastError, c.says) || strings.Count(log.String(), c.says) != 1 {
					t.Errorf("status %+v, log:\n%.900s", status, &log)
				}
			})
		})
	}
}
