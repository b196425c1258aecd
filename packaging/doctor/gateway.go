package doctor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/agent"
	"codex-node/agent/link"
	"codex-node/agent/state"
)

// gatewayTimeout bounds the dial and the Gateway's first message together.
const gatewayTimeout = 10 * time.Second

func (d *Doctor) checkGateway(ctx context.Context, saved *state.Saved) {
	settings := saved.Settings
	if settings.Gateway == "" && settings.Relay == "" {
		return // none has been chosen, which the pairing check has said
	}
	address := settings.Address()
	if err := d.awaitChallenge(ctx, saved); err != nil {
		fix := "start the Gateway, or give its address: " + d.command("install") + " --host HOST --port PORT"
		if _, hasAdvice := errors.AsType[*link.SetupError](err); hasAdvice {
			fix = "follow that advice; a changed flag goes to " + d.command("install")
		} else if settings.Relay != "" {
			fix = "check that the relay and its Gateway are running, and that its port is open"
		}
		d.fail("gateway", fix, "%s: %v", address, err)
		return
	}
	d.pass("gateway", "%s answers", address)
	switch {
	case settings.Relay != "" || settings.Fingerprint != "":
		d.pass("tls", "the certificate matches its pin")
	case strings.HasPrefix(address, "wss:"):
		d.checkTrust()
	default:
		d.pass("tls", "none, so the link is only as private as its network")
	}
}

// checkTrust follows a TLS connection without a pin. Go counts what this shell's
// variables name among the system's authorities, so the service may trust fewer.
func (d *Doctor) checkTrust() {
	for _, name := range []string{"SSL_CERT_FILE", "SSL_CERT_DIR"} {
		if ofShell := os.Getenv(name); ofShell != "" && ofShell != d.getenv(name) {
			d.warn("tls", "if the service does not trust it, run: "+d.command("install"), "the certificate is trusted with this shell's %s, which the service lacks", name)
			return
		}
	}
	d.pass("tls", "the certificate is trusted by this system")
}

// awaitChallenge waits for the challenge with which a Gateway opens, and hangs up.
// Answering it would take the link away from a running node.
func (d *Doctor) awaitChallenge(ctx context.Context, saved *state.Saved) error {
	ctx, cancel := context.WithTimeoutCause(ctx, gatewayTimeout, errors.New("no answer in "+gatewayTimeout.String()))
	defer cancel()
	conn, err := agent.DialGateway(ctx, saved, link.NetworkFrom(d.getenv))
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()
	message, err := conn.Read()
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	var frame struct {
		Type string `json:"type"`
	}
	if json.Unmarshal(message, &frame) != nil || frame.Type != "event" {
		return errors.New("what answers there is not a Gateway")
	}
	return nil
}
