package agent_test

import (
	"slices"
	"strings"
	"testing"

	"codex-node/agent"
	"codex-node/agent/config"
	"codex-node/agent/gatewaytest"
)

func TestToolsArePublishedOnEveryLink(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{}, "")
	d.start(config.Choices{Pair: new(d.gateway.SetupCode()), Assistant: new("events")}, config.Secrets{})
	for range 2 {
		node := d.next()
		d.until("the tool is accepted", func(s agent.Status) bool { return slices.Equal(s.Assistant.Tools, []string{"codex_desk_events"}) })
		payload, err := node.Call(d.ctx, "mcp.tools.call.v1", `{"server":"codex-desk","tool":"events"}`)
		d.check(err)
		if !strings.Contains(string(payload), `"structuredContent":{"cursor":"`) {
			t.Errorf("got %s", payload)
		}
		node.Cut()
		d.until("the tool is gone", func(s agent.Status) bool { return len(s.Assistant.Tools) == 0 })
	}
}

func TestToolsThatAreNotAcceptedCostNothingElse(t *testing.T) {
	for problem, tools := range map[string]gatewaytest.Tools{
		"pluginTools.enabled": gatewaytest.DropTools, "refused the tools": gatewaytest.RefuseTools, "takes no tools": gatewaytest.NoTools,
	} {
		t.Run(problem, func(t *testing.T) {
			d := newDesk(t, gatewaytest.Options{Tools: tools}, "")
			d.start(config.Choices{Pair: new(d.gateway.SetupCode()), Assistant: new("read")}, config.Secrets{})
			node := d.next()
			if got := d.reaches(agent.Ready).Assistant; len(got.Tools) > 0 || !strings.Contains(got.Problem, problem) {
				t.Errorf("got %+v", got)
			}
			_, err := node.Call(d.ctx, "codex.appServer.threads.list.v1", `{}`)
			d.check(err)
		})
	}
}
