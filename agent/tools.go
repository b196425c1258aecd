package agent

import (
	"context"
	"slices"
	"time"

	"codex-node/agent/link"
	"codex-node/nodecmd/assistant"
)

const (
	publishMethod = "node.pluginTools.update"
	// publishTimeout bounds how long the tools may delay the news that the node is ready.
	publishTimeout = 5 * time.Second
)

// AssistantStatus says what the Gateway's assistant has of this node.
type AssistantStatus struct {
	Level    assistant.Level    `json:"level"`
	Computer assistant.Computer `json:"computer"`
	// Tools holds the names of those that the Gateway has accepted on this link.
	Tools []string `json:"tools"`
	// Problem says why the Gateway has not accepted all of them, if it has not.
	Problem string `json:"problem,omitempty"`
}

// publishTools offers the node's tools to the Gateway, which forgets them when the link
// ends. Its answer names those that are in force, so asking again after an approval
// keeps the status true. No refusal ends the link.
func (s *session) publishTools() {
	offered := s.agent.node.Assistant().Descriptors()
	if len(offered) == 0 {
		return
	}
	if !slices.Contains(s.methods, publishMethod) {
		s.agent.reportTools(nil, "this Gateway takes no tools from a node; upgrade it")
		return
	}
	params := encode(struct {
		Tools []assistant.Descriptor `json:"tools"`
	}{offered})
	ctx, cancel := context.WithTimeout(s.connected, publishTimeout)
	defer cancel()
	answer := s.await(ctx, s.send(publishMethod, link.Message{Parts: [][]byte{params}}), publishTimeout)
	if s.connected.Err() != nil {
		return
	}
	if answer == nil {
		s.agent.reportTools(nil, "the Gateway did not say whether it has accepted the tools")
		return
	}
	if refusal := answer.failure(); refusal != nil {
		s.agent.reportTools(nil, "the Gateway refused the tools: "+refusal.Error())
		return
	}
	var inForce struct {
		Tools []struct {
			Name string `json:"name"`
		} `json:"tools"`
	}
	_ = answer.decode(&inForce) // a payload of another shape names no tool
	var accepted []string
	for _, tool := range inForce.Tools {
		if slices.ContainsFunc(offered, func(d assistant.Descriptor) bool { return d.Name == tool.Name }) {
			accepted = append(accepted, tool.Name)
		}
	}
	problem := ""
	if len(accepted) < len(offered) {
		problem = "the Gateway has not accepted the tools: " + assistant.CallCommand + " awaits `openclaw nodes approve`, " +
			"or gateway.nodes.pluginTools.enabled is false there"
	}
	s.agent.reportTools(accepted, problem)
}

// reportTools changes the status of a node that has tools to offer.
func (a *Agent) reportTools(accepted []string, problem string) {
	before, _ := a.updateStatus(func(status *Status) {
		status.Assistant.Tools, status.Assistant.Problem = accepted, problem
	})
	if problem != "" && problem != before.Assistant.Problem {
		a.log.Warn("the assistant cannot use this node yet", "reason", problem)
	}
}
