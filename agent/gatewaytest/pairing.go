package gatewaytest

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// DeviceRequestID is the id of every request for a device's approval.
const DeviceRequestID = "667b173a-7fbd-4985-80bb-65b7f35ac0ec"

// Connect is the params of a connect request.
type Connect struct {
	Role     string   `json:"role"`
	Scopes   []string `json:"scopes"`
	Caps     []string `json:"caps"`
	Commands []string `json:"commands"`
	Client   struct {
		ID           string `json:"id"`
		Mode         string `json:"mode"`
		Platform     string `json:"platform"`
		DeviceFamily string `json:"deviceFamily"`
		DisplayName  string `json:"displayName"`
	} `json:"client"`
	Auth struct {
		Token          string `json:"token"`
		Password       string `json:"password"`
		DeviceToken    string `json:"deviceToken"`
		BootstrapToken string `json:"bootstrapToken"`
	} `json:"auth"`
	Device struct {
		ID        string `json:"id"`
		PublicKey string `json:"publicKey"`
		Signature string `json:"signature"`
		SignedAt  int64  `json:"signedAt"`
	} `json:"device"`
}

func (c *Connect) isSigned(nonce string) bool {
	key, _ := base64.RawURLEncoding.DecodeString(c.Device.PublicKey)
	signature, _ := base64.RawURLEncoding.DecodeString(c.Device.Signature)
	signed := fmt.Sprintf("v3|%s|%s|%s|%s|%s|%d|%s|%s|%s|%s", c.Device.ID, c.Client.ID, c.Client.Mode, c.Role, strings.Join(c.Scopes, ","),
		c.Device.SignedAt, cmp.Or(c.Auth.Token, c.Auth.DeviceToken, c.Auth.BootstrapToken), nonce,
		strings.ToLower(c.Client.Platform), strings.ToLower(c.Client.DeviceFamily))
	sum := sha256.Sum256(key)
	return len(key) == ed25519.PublicKeySize && hex.EncodeToString(sum[:]) == c.Device.ID && ed25519.Verify(key, []byte(signed), signature)
}

type device struct {
	token                      string
	approved, commandsApproved bool
}

// Connects returns every connect so far, refused ones too.
func (g *Gateway) Connects() []Connect {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.connects)
}

// admit returns the device's token, or else the code of the refusal.
func (g *Gateway) admit(node *Node, nonce string) (token, refusal string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	c := node.Connect
	g.connects = append(g.connects, c)
	if !c.isSigned(nonce) {
		return "", "DEVICE_AUTH_SIGNATURE_INVALID"
	}
	d := g.devices[c.Device.ID]
	if d == nil {
		d = &device{token: rand.Text(), approved: !g.options.ManualApproval, commandsApproved: !g.options.ManualApproval}
	}
	switch auth := c.Auth; {
	case auth.Token == Secret || auth.Password == Secret || auth.DeviceToken == d.token:
	case g.codes[auth.BootstrapToken]:
		delete(g.codes, auth.BootstrapToken)
		d.approved, d.commandsApproved = true, true
	case auth.BootstrapToken != "":
		return "", "AUTH_BOOTSTRAP_TOKEN_INVALID"
	case auth.DeviceToken != "":
		return "", "AUTH_DEVICE_TOKEN_MISMATCH"
	case auth.Token != "":
		return "", "AUTH_TOKEN_MISMATCH"
	default:
		return "", "AUTH_TOKEN_MISSING"
	}
	g.devices[c.Device.ID] = d
	if !d.approved {
		return "", "PAIRING_REQUIRED"
	}
	return d.token, ""
}

// ApproveDevice grants the first approval to every node that has asked.
func (g *Gateway) ApproveDevice() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, d := range g.devices {
		d.approved = true
	}
}

// ApproveCommands grants the node its second approval, and tells it.
func (n *Node) ApproveCommands() {
	n.gateway.mu.Lock()
	n.gateway.devices[n.Connect.Device.ID].commandsApproved = true
	n.gateway.mu.Unlock()
	n.Event("node.pair.resolved", fmt.Sprintf(`{"requestId":"second","nodeId":%q,"decision":"approved"}`, n.Connect.Device.ID))
}

func (n *Node) commandsApproved() bool {
	n.gateway.mu.Lock()
	defer n.gateway.mu.Unlock()
	d := n.gateway.devices[n.Connect.Device.ID]
	return d != nil && d.commandsApproved
}

// Forget unpairs the node without telling it.
func (n *Node) Forget() {
	n.gateway.mu.Lock()
	defer n.gateway.mu.Unlock()
	delete(n.gateway.devices, n.Connect.Device.ID)
}

// AddPaired makes the Gateway know a device that it has paired and approved earlier.
func (g *Gateway) AddPaired(deviceID, token string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.devices[deviceID] = &device{token: token, approved: true, commandsApproved: true}
}
