package openclaw

import (
	"context"
	"fmt"

	"codex-node/e2e/proc"
)

// Node is a node as the Gateway knows it.
type Node struct {
	ID        string   `json:"nodeId"`
	Name      string   `json:"displayName"`
	Connected bool     `json:"connected"`
	Commands  []string `json:"commands"` // the approved ones
	RemoteIP  string   `json:"remoteIp"`
}

// Request is a device or a set of commands that awaits approval.
type Request struct {
	ID       string `json:"requestId"`
	Name     string `json:"displayName"`
	ClientID string `json:"clientId"`
}

// Approval is one of the two that a node needs when it pairs by the shared secret.
type Approval string

// The values begin the names of the Gateway's methods.
const (
	DeviceApproval   Approval = "device.pair"
	CommandsApproval Approval = "node.pair"
)

// SetupCode mints a code with which one node pairs, with no approval, at the given ws:// URL.
func (o *Operator) SetupCode(ctx context.Context, url string) (string, error) {
	var answer struct {
		Code string `json:"setupCode"`
	}
	err := o.Call(ctx, "device.pair.setupCode", Params{"bootstrapProfile": "node", "includeQr": false, "publicUrl": url}, &answer)
	return answer.Code, err
}

// Pending lists the requests that await an approval.
func (o *Operator) Pending(ctx context.Context, kind Approval) ([]Request, error) {
	var answer struct {
		Pending []Request `json:"pending"`
	}
	err := o.Call(ctx, string(kind)+".list", Params{}, &answer)
	return answer.Pending, err
}

// Approve waits for the request of the node with that display name, and grants it.
func (o *Operator) Approve(ctx context.Context, kind Approval, name string) error {
	return proc.Until(ctx, func() error {
		pending, err := o.Pending(ctx, kind)
		if err != nil {
			return err
		}
		for _, request := range pending {
			if request.Name == name {
				return o.Grant(ctx, kind, request)
			}
		}
		return fmt.Errorf("%s has no request from %q", kind, name)
	})
}

// Grant approves one request.
func (o *Operator) Grant(ctx context.Context, kind Approval, request Request) error {
	return o.Call(ctx, string(kind)+".approve", Params{"requestId": request.ID}, nil)
}

// Node returns the node with that display name.
func (o *Operator) Node(ctx context.Context, name string) (Node, error) {
	var answer struct {
		Nodes []Node `json:"nodes"`
	}
	if err := o.Call(ctx, "node.list", Params{}, &answer); err != nil {
		return Node{}, err
	}
	for _, node := range answer.Nodes {
		if node.Name == name {
			return node, nil
		}
	}
	return Node{}, fmt.Errorf("the Gateway knows no node %q", name)
}

// Host returns the node with that display name, if it is connected and has approved commands.
func (o *Operator) Host(ctx context.Context, name string) (*Host, error) {
	node, err := o.Node(ctx, name)
	if err != nil {
		return nil, err
	}
	if !node.Connected || len(node.Commands) == 0 {
		return nil, fmt.Errorf("the node is not usable: %+v", node)
	}
	return &Host{Node: node, operator: o}, nil
}
