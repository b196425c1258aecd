package agent

import (
	"crypto/ed25519"
	"testing"

	"codex-node/agent/state"
)

// The expected values were accepted by a real Gateway.
func TestSignature(t *testing.T) {
	seed := make([]byte, ed25519.SeedSize)
	for i := range seed {
		seed[i] = byte(i)
	}
	params := connectParams{
		Role: nodeRole, Auth: credential{Token: "throwaway-test-token-0123456789"},
		Client: client{ID: clientID, Mode: nodeRole, Platform: "linux", DeviceFamily: "Linux"},
	}
	params.sign(state.NewIdentity(seed), challenge{Nonce: "048025d0-3eba-4193-bd95-e4aa2eb7b69a", Time: 1798891934612})
	want := deviceProof{
		ID:        "56475aa75463474c0285df5dbf2bcab73da651358839e9b77481b2eab107708c",
		PublicKey: "A6EHv_POEL4dcN0Y50vAmWfk1jCbpQ1fHdyGZBJVMbg",
		Signature: "Aw3auraxuTHPTFJVzJp2XJ9GUa7d8mM0nULYcubOxEuA5YTYhXnM6NIZhkqpUjdd21SVZmCcwOcj9q5vTmaaDw",
		SignedAt:  1798891934612, Nonce: "048025d0-3eba-4193-bd95-e4aa2eb7b69a",
	}
	if params.Device != want {
		t.Errorf("got %+v", params.Device)
	}
}
