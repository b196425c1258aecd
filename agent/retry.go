package agent

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"time"

	"codex-node/agent/link"
	"codex-node/store/text"
)

const (
	firstBackoff = time.Second
	maxBackoff   = 30 * time.Second
	// approvalRetry puts little load on the Gateway, yet is quick enough for someone who has just approved.
	approvalRetry = 5 * time.Second
	// refusedRetry keeps well clear of the Gateway's lockout, which would also
	// hit other nodes at this address.
	refusedRetry = 3 * time.Minute
	// maxRetryAfter bounds a pause that the Gateway asks for.
	maxRetryAfter = 15 * time.Minute

	// closeRemoved is the WebSocket close code with which the Gateway drops a node that was removed.
	closeRemoved = 4001

	pairAgain = "pair with --pair and a new code from `openclaw devices join-code`, or set OPENCLAW_GATEWAY_TOKEN"
)

// plainID reports whether an id is safe to print as part of a command.
func plainID(id string) bool {
	plain, _ := regexp.MatchString(`^\w[\w-]{0,127}$`, id)
	return plain
}

// retryPlan is what to do after a connection that failed or ended.
type retryPlan struct {
	state State
	// fix is what the user can do, if anything.
	fix string
	// pause is the wait before the next attempt. Zero means backoff.
	pause time.Duration
	// badCredential means that another credential may do.
	badCredential bool
	// unpaired means that the Gateway no longer trusts this node.
	unpaired bool
}

func planRetry(err error) retryPlan {
	if refusal, ok := errors.AsType[*gatewayError](err); ok {
		return planAfterRefusal(refusal)
	}
	if _, ok := errors.AsType[*link.SetupError](err); ok {
		// No credential was sent, and a captive portal looks like this until it is passed.
		return retryPlan{state: Refused, pause: maxBackoff}
	}
	closed, ok := errors.AsType[*link.CloseError](err)
	// The same code also ends a link whose shared secret was changed; its device token still holds.
	unpaired := ok && closed.Code == closeRemoved && !strings.Contains(closed.Reason, "auth changed")
	return retryPlan{state: Connecting, unpaired: unpaired}
}

func planAfterRefusal(e *gatewayError) retryPlan {
	plan := retryPlan{state: Refused, pause: refusedRetry}
	asked := milliseconds(e.RetryAfterMs, maxRetryAfter)
	switch code := e.Details.Code; {
	case code == "PAIRING_REQUIRED":
		plan = retryPlan{state: AwaitingDeviceApproval, pause: approvalRetry, unpaired: true}
		plan.fix = "on the Gateway's computer, find this node with `openclaw devices list`, then run: openclaw devices approve <requestId>"
		if plainID(e.Details.RequestID) {
			plan.fix = "on the Gateway's computer, run: openclaw devices approve " + e.Details.RequestID
		}
	case code == "AUTH_DEVICE_TOKEN_MISMATCH":
		plan.badCredential, plan.unpaired = true, true
		plan.fix = "this node was removed, or its token was revoked or rotated; " + pairAgain
	case code == "AUTH_BOOTSTRAP_TOKEN_INVALID":
		plan.badCredential = true
		plan.fix = "the setup code has been used or has expired; make another with `openclaw devices join-code`"
	case code == "AUTH_RATE_LIMITED":
		plan.fix = "too many attempts from this address, failed ones or new pairings; the node waits until the Gateway allows another"
		if asked > 0 {
			plan.pause = max(asked, firstBackoff)
		}
	case code == "AUTH_TOKEN_MISSING" || code == "AUTH_PASSWORD_MISSING" || code == "AUTH_REQUIRED":
		plan.badCredential = true
		plan.fix = "this node has no credential for that address; " + pairAgain + " (or OPENCLAW_GATEWAY_PASSWORD)"
	case strings.HasPrefix(code, "AUTH_"):
		plan.badCredential = true
		plan.fix = "check OPENCLAW_GATEWAY_TOKEN or OPENCLAW_GATEWAY_PASSWORD against the Gateway's gateway.auth, or pair with --pair"
	case code == "PROTOCOL_MISMATCH":
		plan.fix = fmt.Sprintf("this codex-node speaks protocol %d and the Gateway wants %s; upgrade the older of the two",
			protocolVersion, text.OneLine(string(e.Details.ExpectedProtocol), 16))
	case code == "DEVICE_AUTH_SIGNATURE_EXPIRED" || code == "DEVICE_AUTH_NONCE_MISMATCH":
		plan = retryPlan{state: Connecting}
	case e.Code == "UNAVAILABLE":
		plan = retryPlan{state: Connecting}
		if asked > 0 {
			plan.pause = max(asked, firstBackoff)
		}
	}
	return plan
}

// backoff is the pause after that many failures in a row. The jitter keeps a
// restarted Gateway's nodes from arriving together.
func backoff(failures int) time.Duration {
	most := min(firstBackoff<<min(failures, 8), maxBackoff)
	least := max(most/2, firstBackoff)
	return least + rand.N(most-least+firstBackoff/4)
}
