package agent

import (
	"cmp"
	"slices"
	"time"

	"codex-node/agent/link"
	"codex-node/agent/state"
)

// probeTimeout is how long a refused probe is sent again. A Gateway that is busy saving
// a pairing gives the same refusal as one that has not approved us, but not for so long.
const probeTimeout = 1500 * time.Millisecond

// trackApproval saves the device token, then follows whether the Gateway has approved
// our commands, until the connection ends. Meanwhile nothing else touches the
// folder's credentials, so they need no lock, and a slow disk delays no request.
func (s *session) trackApproval() {
	a := s.agent
	credentials := a.folder.Credentials()
	credentials.DeviceToken = cmp.Or(s.deviceToken, credentials.DeviceToken)
	a.saveCredentials(credentials)

	usable := false
	for s.connected.Err() == nil {
		// The news of an approval can get lost, so we keep asking.
		if !usable {
			answer := s.probe()
			if answer == nil {
				return
			}
			refusal := answer.failure()
			usable = refusal == nil || refusal.Details.Code != "PAIRING_CHANGED"
			if usable {
				s.publishTools() // first, so that whoever sees the node ready sees its tools too
			}
			a.recordApproval(usable, false)
		}
		var retry <-chan time.Time
		if !usable || a.unsaved {
			retry = time.After(approvalRetry)
		}
		select {
		case <-s.approved:
			usable = true
			s.publishTools()
			a.recordApproval(true, true)
		case <-retry:
			a.saveCredentials(a.folder.Credentials())
		case <-s.connected.Done():
		}
	}
}

// probe finds out whether our commands are approved, which the greeting does not
// say: the Gateway refuses any event from a node that is still waiting.
func (s *session) probe() *frame {
	event := link.Message{Parts: [][]byte{[]byte(`{"event":"codex-node.probe"}`)}}
	return s.await(s.connected, s.send("node.event", event), probeTimeout)
}

func (s *session) pairingResolved(f *frame) {
	var resolved struct {
		NodeID   string `json:"nodeId"`
		Decision string `json:"decision"`
	}
	if f.decode(&resolved) == nil && resolved.NodeID == s.agent.nodeID && resolved.Decision == "approved" {
		s.signalApproved()
	}
}

func (s *session) signalApproved() {
	select {
	case s.approved <- struct{}{}:
	default: // the same news is already waiting
	}
}

// recordApproval saves and reports which of our commands are approved. The Gateway never
// names them, so they are inferred: all, if it has just announced an approval or had
// approved none before, and otherwise at least those that it approved last time.
func (a *Agent) recordApproval(usable, justApproved bool) {
	credentials := a.folder.Credentials()
	var unconfirmed []string
	switch {
	case !usable:
		credentials.Approved = nil
	case justApproved || len(credentials.Approved) == 0:
		credentials.Approved = a.node.NeedingApproval()
	default:
		unconfirmed = slices.DeleteFunc(a.node.NeedingApproval(), func(name string) bool {
			return slices.Contains(credentials.Approved, name)
		})
	}
	a.saveCredentials(credentials)
	a.updateStatus(func(status *Status) { status.Unconfirmed = unconfirmed })

	// The Gateway does not tell a node the id of this request.
	fix := "on the Gateway's computer, find the request of node " + a.nodeID[:12] +
		" with `openclaw nodes pending`, then run: openclaw nodes approve <requestId>"
	switch {
	case !usable:
		a.report(AwaitingCommandApproval, fix, nil)
	case len(unconfirmed) > 0:
		a.report(Ready, "commands added since the last approval need another; unless that is done, "+fix, nil)
	default:
		a.report(Ready, "", nil)
	}
}

func (a *Agent) isUnconfirmed(command string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Contains(a.status.Unconfirmed, command)
}

// saveCredentials reports a failure once. The node carries on from memory, and
// trackApproval tries again.
func (a *Agent) saveCredentials(credentials state.Credentials) {
	err := a.folder.SaveCredentials(credentials)
	if err != nil && !a.unsaved {
		a.log.Error("the pairing could not be saved, so a restart would lose it", "error", err)
		a.updateStatus(func(status *Status) { status.LastError, status.LastErrorAt = err.Error(), time.Now() })
	}
	a.unsaved = err != nil
}
