package server

import (
	stdjson "encoding/json"
	"fmt"
	"strings"
	"testing"
)

const nodeConnect = `{"type":"req","id":"1","method":"connect","params":{"role":"node","scopes":[],"auth":{"token":"hunter2"}}}`

func connectWith(old, changed string) string { return strings.Replace(nodeConnect, old, changed, 1) }

var acceptedConnects = []string{
	nodeConnect,
	" " + nodeConnect + "\r\n",
	connectWith(`"scopes":[],`, ``),
	connectWith(`"role":"node"`, `"r\u006fle":"n\u006fde"`),
	connectWith(`"auth":{`, `"later":1,"auth":{"role":"operator",`),
}

var refusedConnects = map[string]string{
	"operator":               connectWith(`"node"`, `"operator"`),
	"no role, so operator":   connectWith(`"role":"node",`, ``),
	"null role":              connectWith(`"node"`, `null`),
	"role in a list":         connectWith(`"node"`, `["node"]`),
	"role in capitals":       connectWith(`"node"`, `"Node"`),
	"role with a space":      connectWith(`"node"`, `"node "`),
	"name in capitals":       connectWith(`"role"`, `"Role"`),
	"both cases":             connectWith(`"role":"node"`, `"role":"node","ROLE":"operator"`),
	"folded name":            connectWith(`"params"`, `"paramſ":{"role":"operator"},"params"`),
	"role twice":             connectWith(`"role":"node"`, `"role":"node","role":"operator"`),
	"role twice, escaped":    connectWith(`"role":"node"`, `"role":"node","r\u006fle":"operator"`),
	"params twice":           connectWith(`}}}`, `}},"params":{"role":"operator"}}`),
	"prototype":              connectWith(`"role"`, `"__proto__":{},"role"`),
	"scopes":                 connectWith(`[]`, `["operator.admin"]`),
	"scopes as text":         connectWith(`[]`, `"operator.admin"`),
	"role outside of params": `{"type":"req","method":"connect","role":"node"}`,
	"another method":         connectWith(`"connect"`, `"node.list"`),
	"another type":           connectWith(`"req"`, `"event"`),
	"a second value":         nodeConnect + connectWith(`"node"`, `"operator"`),
	"a batch":                "[" + nodeConnect + "]",
	"a byte order mark":      "\ufeff" + nodeConnect,
	"invalid UTF-8":          connectWith(`hunter2`, "hunter2\xff"),
	"cut short":              nodeConnect[:len(nodeConnect)-1],
	"null":                   `null`,
	"nothing":                ``,
}

func TestCheckConnect(t *testing.T) {
	for _, frame := range acceptedConnects {
		if err := checkConnect([]byte(frame)); err != nil {
			t.Errorf("%s: %v", frame, err)
		}
	}
	for name, frame := range refusedConnects {
		if err := checkConnect([]byte(frame)); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// What is passed on must be a node's connect to two other readers: one that
// lets the last name win, as the Gateway's does, and one that ignores case.
func FuzzCheckConnect(f *testing.F) {
	for _, frame := range acceptedConnects {
		f.Add([]byte(frame))
	}
	for _, frame := range refusedConnects {
		f.Add([]byte(frame))
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		if checkConnect(frame) != nil {
			return
		}
		var request, params map[string]stdjson.RawMessage
		var role string
		if stdjson.Unmarshal(frame, &request) != nil || stdjson.Unmarshal(request["params"], &params) != nil ||
			stdjson.Unmarshal(params["role"], &role) != nil || role != "node" {
			t.Errorf("by exact names, the role of %q is %q", frame, role)
		}
		var folded struct {
			Type, Method string
			Params       struct{ Role string }
		}
		if err := stdjson.Unmarshal(frame, &folded); err != nil || fmt.Sprint(folded) != "{req connect {node}}" {
			t.Errorf("ignoring case, %q is %+v, %v", frame, folded, err)
		}
	})
}

func TestLaneFor(t *testing.T) {
	for head, want := range map[string]string{
		`{"type":"event","event":"node.invoke.request","payload":{"id":"a","paramsJSON":"cut he`: "invoke a",
		`{"payload":{"id":"a"},"event":"node.invoke.input"}`:                                     "invoke a",
		`{"type":"event","event":"node.invoke.cancel","payload":{"invokeId":"a"}}`:               "invoke a",
		`{"type":"event","event":"node.invoke.request","payload":{"paramsJSON":"cut he`:          "",
		`{"type":"res","id":"7","ok":true,"payload":[1]}`:                                        "responses",
		`{"type":"event","event":"health","payload":{"id":"a","more":"cut he`:                    "events",
		`not JSON`: "",
	} {
		if got := orderingKey([]byte(head)); got != want {
			t.Errorf("%s: got %q, want %q", head, got, want)
		}
	}
}
