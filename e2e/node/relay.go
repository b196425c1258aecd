package node

import (
	"context"
	"os/exec"

	"codex-node/e2e/proc"
)

// Relay is `codex-node relay` on loopback.
type Relay struct {
	*proc.Process
	// Listen is its host and port, and Fingerprint that of its certificate.
	Listen, Fingerprint string

	binary          Binary
	dir, gatewayURL string
}

// StartRelay starts a relay that keeps its certificate in dir. It runs until it
// is stopped or killed, whatever becomes of ctx.
func (b Binary) StartRelay(ctx context.Context, dir, gatewayURL string) (*Relay, error) {
	port, err := proc.FreePort()
	if err != nil {
		return nil, err
	}
	r := &Relay{Listen: proc.Loopback(port), binary: b, dir: dir, gatewayURL: gatewayURL}
	if err := r.Start(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

// Start runs the relay again after Kill or Stop, at the same address.
func (r *Relay) Start(ctx context.Context) error {
	cmd := exec.Command(string(r.binary), "relay", "--listen", r.Listen, "--gateway", r.gatewayURL)
	cmd.Env = []string{"HOME=" + r.dir, "CODEX_NODE_STATE_DIR=" + r.dir}
	process, err := proc.Start(cmd)
	if err != nil {
		return err
	}
	r.Process = process
	match, err := r.WaitLog(ctx, `relay://\S+/([0-9a-f]{64})`)
	if err != nil {
		r.Kill()
		return err
	}
	r.Fingerprint = match[1]
	return nil
}

// Address is the value of --relay for a node that reaches the relay at hostPort,
// which is Listen or a proxy in front of it.
func (r *Relay) Address(hostPort string) string { return "relay://" + hostPort + "/" + r.Fingerprint }
