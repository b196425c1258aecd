package openclaw

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"sync"

	"codex-node/e2e/proc"
)

// Options change a Gateway from the set-up that most tests want.
type Options struct {
	// DistrustRelay leaves gateway.trustedProxies empty, as a new Gateway has it.
	DistrustRelay bool
	// ApproveLocalDevices lets a browser or node on loopback in without a device
	// approval, as a new Gateway does.
	ApproveLocalDevices bool
	// TLS serves with a self-signed certificate, which the Gateway makes with openssl.
	TLS bool
	// Password makes the shared secret a password rather than a token.
	Password bool
	// Model, if set, is the assistant's. Without one the assistant cannot answer.
	Model *Model
	// Telegram, if set, is a chat channel, and automations then run.
	Telegram *Telegram
}

// SecretKind is the Gateway's word for its shared secret.
func (o Options) SecretKind() string {
	if o.Password {
		return "password"
	}
	return "token"
}

// client has to reach a Gateway before it has seen that Gateway's self-signed certificate.
var client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}

// Gateway is a real Gateway on loopback.
type Gateway struct {
	*proc.Process
	Port int
	// Token is the shared secret.
	Token   string
	options Options
	profile profile
}

// StartGateway starts a Gateway that keeps all its files in dir, and returns
// when it is ready. It runs until Kill or Stop, whatever becomes of ctx.
func (i *Install) StartGateway(ctx context.Context, dir string, options Options) (*Gateway, error) {
	port, err := proc.FreePort()
	if err != nil {
		return nil, err
	}
	g := &Gateway{Port: port, Token: rand.Text(), options: options}
	g.profile, err = i.newProfile(ctx, dir, config{Port: port, Token: g.Token, Options: options})
	if err != nil {
		return nil, err
	}
	if err := g.Start(ctx); err != nil {
		return nil, err
	}
	return g, nil
}

// booting admits one Gateway at a time. Each keeps the cores busy as it starts,
// so several at once would all run out of patience together.
var booting sync.Mutex

// Start runs the Gateway again after Kill or Stop, with its port and pairings.
func (g *Gateway) Start(ctx context.Context) error {
	booting.Lock()
	defer booting.Unlock()
	cmd := g.profile.command(context.WithoutCancel(ctx), "gateway", "run")
	if g.options.Telegram == nil { // which spares the time that these take to start
		cmd.Env = append(cmd.Env, "OPENCLAW_SKIP_CHANNELS=1", "OPENCLAW_SKIP_CRON=1")
	}
	process, err := proc.Start(cmd)
	if err != nil {
		return err
	}
	g.Process = process
	if err := g.Until(ctx, func() error { return g.ready(ctx) }); err != nil {
		g.Kill()
		return err
	}
	return nil
}

func (g *Gateway) ready(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, g.origin("http")+"/readyz", nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("not ready: %s", response.Status)
	}
	return nil
}

// Address is the Gateway's host and port.
func (g *Gateway) Address() string { return proc.Loopback(g.Port) }

// URL is where nodes and relays connect.
func (g *Gateway) URL() string { return g.origin("ws") }

func (g *Gateway) origin(scheme string) string {
	if g.options.TLS {
		scheme += "s"
	}
	return scheme + "://" + g.Address()
}

// Fingerprint is the SHA-256 of the certificate of a Gateway with TLS.
func (g *Gateway) Fingerprint() (string, error) {
	pair, err := tls.LoadX509KeyPair(filepath.Join(g.profile.home, "cert.pem"), filepath.Join(g.profile.home, "key.pem"))
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%x", sha256.Sum256(pair.Certificate[0])), nil
}

// ControlURL opens the Control UI, signed in.
func (g *Gateway) ControlURL() string { return g.origin("http") + "/new#token=" + g.Token }

// Shell runs a script as the Gateway's owner, with openclaw on its PATH, and returns what it prints.
func (g *Gateway) Shell(ctx context.Context, script string) (string, error) {
	openclaw := g.profile.command(ctx)
	cmd := exec.CommandContext(ctx, "/bin/sh", "-ec", `openclaw() { "$0" "$@"; }`+"\n"+script, openclaw.Path)
	cmd.Dir, cmd.Env = openclaw.Dir, openclaw.Env
	return proc.Output(cmd)
}

// CLI runs the openclaw command as the Gateway's owner and returns what it prints.
func (g *Gateway) CLI(ctx context.Context, args ...string) (string, error) {
	return proc.Output(g.profile.command(ctx, args...))
}
