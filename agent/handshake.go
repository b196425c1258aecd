package agent

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"

	"codex-node/agent/link"
	"codex-node/agent/state"
)

const (
	protocolVersion = 4
	// The Gateway accepts only its own client ids, and pairs by setup code for this one.
	clientID  = "node-host"
	nodeRole  = "node"
	connectID = 1
)

// credential is one way to prove that we may connect.
type credential struct {
	Token          string `json:"token,omitempty"`
	Password       string `json:"password,omitempty"`
	DeviceToken    string `json:"deviceToken,omitempty"`
	BootstrapToken string `json:"bootstrapToken,omitempty"`
}

type client struct {
	ID           string `json:"id"`
	Mode         string `json:"mode"`
	Version      string `json:"version"`
	Platform     string `json:"platform"`
	DeviceFamily string `json:"deviceFamily"`
	DisplayName  string `json:"displayName,omitempty"`
}

// thisClient uses the only names for which a Gateway allows any commands.
func thisClient(version, displayName string) client {
	c := client{ID: clientID, Mode: nodeRole, Version: version, Platform: "linux", DeviceFamily: "Linux", DisplayName: displayName}
	switch runtime.GOOS {
	case "darwin":
		c.Platform, c.DeviceFamily = "macos", "Mac"
	case "windows":
		c.Platform, c.DeviceFamily = "windows", "Windows"
	}
	return c
}

type challenge struct {
	Nonce string `json:"nonce"`
	// Time is signed in place of our own, so a wrong clock does no harm.
	Time int64 `json:"ts"`
}

type deviceProof struct {
	ID        string `json:"id"`
	PublicKey string `json:"publicKey"`
	Signature string `json:"signature"`
	SignedAt  int64  `json:"signedAt"`
	Nonce     string `json:"nonce"`
}

type connectParams struct {
	MinProtocol int         `json:"minProtocol"`
	MaxProtocol int         `json:"maxProtocol"`
	Role        string      `json:"role"`
	Scopes      []string    `json:"scopes"`
	Client      client      `json:"client"`
	Caps        []string    `json:"caps"`
	Commands    []string    `json:"commands"`
	Auth        credential  `json:"auth,omitzero"`
	Device      deviceProof `json:"device"`
}

func (p *connectParams) sign(identity state.Identity, c challenge) {
	key := identity.Key()
	signed := strings.Join([]string{
		"v3", identity.NodeID, p.Client.ID, p.Client.Mode, p.Role, strings.Join(p.Scopes, ","),
		strconv.FormatInt(c.Time, 10),
		p.Auth.Token + p.Auth.DeviceToken + p.Auth.BootstrapToken, // at most one is set
		c.Nonce, strings.ToLower(p.Client.Platform), strings.ToLower(p.Client.DeviceFamily),
	}, "|")
	encode := base64.RawURLEncoding.EncodeToString
	p.Device = deviceProof{
		ID: identity.NodeID, PublicKey: encode(key[ed25519.SeedSize:]),
		Signature: encode(ed25519.Sign(key, []byte(signed))), SignedAt: c.Time, Nonce: c.Nonce,
	}
}

type hello struct {
	Server struct {
		Version string `json:"version"`
	} `json:"server"`
	Features struct {
		Methods []string `json:"methods"`
	} `json:"features"`
	Auth struct {
		DeviceToken string `json:"deviceToken"`
	} `json:"auth"`
	Policy struct {
		MaxPayload     int `json:"maxPayload"`
		TickIntervalMs int `json:"tickIntervalMs"`
	} `json:"policy"`
}

// handshake answers the Gateway's challenge. A refusal is a *gatewayError.
func handshake(conn link.Conn, identity state.Identity, params connectParams) (*hello, error) {
	var c challenge
	first, err := awaitFrame(conn, func(f *frame) bool { return f.Event == "connect.challenge" })
	if err != nil {
		return nil, err
	}
	if first.decode(&c) != nil || c.Nonce == "" {
		return nil, errors.New("the Gateway's challenge cannot be read")
	}
	params.sign(identity, c)
	id := strconv.Itoa(connectID)
	if err := conn.Write(link.Message{Parts: requestParts(id, "connect", encode(params))}); err != nil {
		return nil, err
	}
	answer, err := awaitFrame(conn, func(f *frame) bool { return f.Type == "res" && f.ID == id })
	if err != nil {
		return nil, err
	}
	if refusal := answer.failure(); refusal != nil {
		return nil, refusal
	}
	var h hello
	if answer.decode(&h) != nil {
		return nil, errors.New("the Gateway's greeting cannot be read")
	}
	return &h, nil
}

func awaitFrame(conn link.Conn, wanted func(*frame) bool) (*frame, error) {
	for {
		data, err := conn.Read()
		if err != nil {
			return nil, fmt.Errorf("during the handshake: %w", err)
		}
		// A field of a type that we do not expect leaves the earlier ones usable.
		if f, _ := parseFrame(data); wanted(f) {
			return f, nil
		}
	}
}
