package agent_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"codex-node/agent"
	"codex-node/agent/config"
	"codex-node/agent/gatewaytest"
)

var sharedSecret = config.Secrets{Token: gatewaytest.Secret}

func TestBothApprovalsWithNoRestart(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{ManualApproval: true}, "")
	d.start(d.address(), sharedSecret)
	if fix := d.reaches(agent.AwaitingDeviceApproval).Fix; !strings.HasSuffix(fix, "openclaw devices approve "+gatewaytest.DeviceRequestID) {
		t.Errorf("first fix: %q", fix)
	}
	d.gateway.ApproveDevice()
	node := d.next()
	if fix := d.reaches(agent.AwaitingCommandApproval).Fix; !strings.Contains(fix, "openclaw nodes approve") {
		t.Errorf("second fix: %q", fix)
	}
	node.ApproveCommands()
	if status := d.reaches(agent.Ready); status.Fix != "" || status.GatewayVersion != "2026.9.5" {
		t.Errorf("got %+v", status)
	}

	d.start(config.Choices{}, config.Secrets{})
	token := d.next().Connect.Auth.DeviceToken
	d.reaches(agent.Ready)
	if token == "" || strings.Contains(d.log.String(), token) || strings.Contains(d.stored()+d.log.String(), gatewaytest.Secret) {
		t.Errorf("device token %q; stored:\n%s", token, d.stored())
	}
}

func TestASetupCodeIsUsedOnceAndNeverSaved(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{ManualApproval: true, TLS: true}, "")
	pair := config.Choices{Pair: new(d.gateway.SetupCode())}
	d.start(pair, config.Secrets{})
	node := d.next()
	d.reaches(agent.Ready)
	if strings.Contains(d.stored()+d.log.String(), node.Connect.Auth.BootstrapToken) {
		t.Error("the code was saved or logged")
	}
	node.Cut()
	d.next()
	if connects := d.gateway.Connects(); len(connects) != 2 || connects[1].Auth.BootstrapToken != "" {
		t.Errorf("connects: %+v", connects)
	}
	d.start(pair, config.Secrets{}) // the same command line again
	d.reaches(agent.Ready)
}

func TestAJoinURLWithPinAndAccessHeaders(t *testing.T) {
	var headers syncBuffer
	d := newDesk(t, gatewaytest.Options{TLS: true, Observe: func(r *http.Request) { fmt.Fprint(&headers, r.Header.Get("CF-Access-Client-Secret"), ";") }}, "")
	join := config.Choices{Pair: new(d.gateway.JoinURL()), Fingerprint: new(d.gateway.Fingerprint())}
	mistaken := join
	mistaken.Commands = &[]string{"typo"}
	if d.tryStart(mistaken, config.Secrets{}) == nil {
		t.Fatal("an unknown command was accepted")
	}
	d.start(join, config.Secrets{AccessClientID: "id", AccessClientSecret: "cf"})
	d.reaches(agent.Ready)
	d.start(config.Choices{}, config.Secrets{})
	d.reaches(agent.Ready)
	if got := headers.String(); got != "cf;cf;cf;" {
		t.Errorf("the join and two connects carried %q", got)
	}

	d.start(join, config.Secrets{}) // the same command line again
	d.reaches(agent.Ready)
	d.stateDir = t.TempDir()
	if err := d.tryStart(join, config.Secrets{}); err == nil || !strings.Contains(err.Error(), "has been used") {
		t.Errorf("a spent URL on another node: %v", err)
	}
}

func TestAJoinURLFollowsNoRedirect(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{}, "")
	login := httptest.NewServer(http.RedirectHandler(d.gateway.JoinURL(), http.StatusFound))
	defer login.Close()
	if err := d.tryStart(config.Choices{Pair: new(login.URL + "/j/hush")}, config.Secrets{}); err == nil || !strings.Contains(err.Error(), "redirect") || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v", err)
	}
}

func TestAWrongSecretIsExplained(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{}, "")
	d.start(d.address(), config.Secrets{Token: "wrong"})
	if status := d.reaches(agent.Refused); !strings.Contains(status.Fix, "OPENCLAW_GATEWAY_TOKEN") || len(d.gateway.Connects()) != 1 {
		t.Errorf("after %d connects: %+v", len(d.gateway.Connects()), status)
	}
}

func TestARotatedTokenIsFetchedWithTheSecretAndTheSameKey(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{}, "")
	d.start(d.address(), config.Secrets{Password: gatewaytest.Secret})
	first := d.next()
	d.reaches(agent.Ready)
	first.Forget()
	first.Close(4001, "device removed")
	if second := d.next().Connect; second.Device.ID != first.Connect.Device.ID || second.Auth.Password == "" {
		t.Errorf("got %+v", second)
	}
}

func TestTheTokenIsNotSentToAnotherGateway(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{}, "")
	d.paired()
	d.reaches(agent.Ready)
	other := gatewaytest.New(gatewaytest.Options{})
	defer other.Close()
	d.start(config.Choices{Host: new(other.Addr())}, config.Secrets{})
	if d.reaches(agent.Refused); other.Connects()[0].Auth.DeviceToken != "" {
		t.Error("the token was sent")
	}
	d.start(d.address(), config.Secrets{})
	d.reaches(agent.Ready)
}

func TestAddedCommandsAreUnconfirmedUntilApproved(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{}, "")
	d.paired()
	d.reaches(agent.Ready)
	d.start(config.Choices{AllCommands: new(true)}, config.Secrets{})
	node := d.next()
	if status := d.reaches(agent.Ready); !slices.Contains(status.Unconfirmed, "terminal.upload") || slices.Contains(status.Unconfirmed, listCommand) || status.Fix == "" {
		t.Errorf("got %+v", status)
	}
	node.ApproveCommands()
	d.until("confirmation", func(s agent.Status) bool { return len(s.Unconfirmed) == 0 && s.Fix == "" })
}

func TestAPairingThatCannotBeSavedIsKeptAndSavedLater(t *testing.T) {
	blocker := make(chan string, 1)
	d := newDesk(t, gatewaytest.Options{Observe: func(*http.Request) { _ = os.Mkdir(<-blocker, 0o700) }}, "")
	credentials := filepath.Join(d.stateDir, "credentials.json")
	blocker <- credentials // no file can be renamed over a folder
	close(blocker)
	node := d.paired()
	if status := d.reaches(agent.Ready); !strings.Contains(status.LastError, "credentials.json") {
		t.Errorf("got %+v", status)
	}
	node.Cut()
	node = d.next()
	d.reaches(agent.Ready)
	d.check(os.Remove(credentials))
	node.Event("tick", "{}")
	d.until("a saved token", func(agent.Status) bool { return strings.Contains(d.stored(), node.Connect.Auth.DeviceToken) })
}
