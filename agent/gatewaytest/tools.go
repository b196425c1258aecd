package gatewaytest

const toolsMethod = "node.pluginTools.update"

// Tools is how a Gateway treats a node's tools.
type Tools int

// The ways to treat them.
const (
	AcceptTools Tools = iota
	DropTools         // it answers that none is in force
	RefuseTools
	NoTools // it does not offer the method
)

func (n *Node) updateTools(r request) {
	switch n.gateway.options.Tools {
	case AcceptTools:
		n.accept(r.ID, string(r.Params))
	case DropTools:
		n.accept(r.ID, `{"tools":[]}`)
	case RefuseTools:
		n.Send(`{"type":"res","id":` + quote(r.ID) + `,"ok":false,"error":{"code":"INVALID_REQUEST","message":"no"}}`)
	case NoTools:
		n.gateway.fault("the node called %s, which was not offered", toolsMethod)
	}
}
