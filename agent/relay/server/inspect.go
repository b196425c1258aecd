package server

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// checkConnect passes only what every JSON reader takes for a node's connect
// request. The Gateway's lets the last of two equal names win, and others ignore
// letter case, so both are refused, as are invalid UTF-8 and trailing text.
func checkConnect(frame []byte) error {
	request, err := members(frame, "type", "method", "params")
	if err != nil {
		return err
	}
	if !isString(request["type"], "req") || !isString(request["method"], "connect") {
		return errors.New("this is another kind of message")
	}
	params, err := members(request["params"], "role", "scopes")
	if err != nil {
		return err
	}
	if !isString(params["role"], "node") {
		return errors.New("this one has another role, or none")
	}
	asked, ok := params["scopes"]
	if !ok {
		return nil
	}
	var scopes []string
	if json.Unmarshal(asked, &scopes) != nil || len(scopes) > 0 {
		return errors.New("this one asks for scopes")
	}
	return nil
}

// members decodes an object in which nothing could be mistaken for one of names.
func members(object []byte, names ...string) (map[string]jsontext.Value, error) {
	var found map[string]jsontext.Value
	if json.Unmarshal(object, &found) != nil { // its text could quote a secret
		return nil, errors.New("this is not a strict JSON object with unique names")
	}
	for member := range found {
		for _, name := range names {
			differsInCase := member != name && strings.EqualFold(member, name)
			if differsInCase || member == "__proto__" {
				return nil, fmt.Errorf("the name %q is ambiguous", member)
			}
		}
	}
	return found, nil
}

func isString(value jsontext.Value, want string) bool {
	var got string
	return json.Unmarshal(value, &got) == nil && got == want
}

// envelope is what the relay needs to know of a message from the Gateway.
type envelope struct {
	Type    string `json:"type"`
	Event   string `json:"event"`
	OK      bool   `json:"ok"`
	Payload struct {
		Type     string `json:"type"`
		ID       string `json:"id"`
		InvokeID string `json:"invokeId"`
	} `json:"payload"`
}

// peek takes what it can from a message, or from the start of one.
func peek(message []byte) (e envelope) {
	_ = json.Unmarshal(message, &e, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return e
}

func isHelloOK(message []byte) bool {
	e := peek(message)
	return e.Type == "res" && e.OK && e.Payload.Type == "hello-ok"
}

// unknownKey is the key of a message whose start does not say where it belongs.
const unknownKey = ""

// orderingKey groups the Gateway's messages that must stay in order: those of
// each invoke, the responses, and the other events.
func orderingKey(head []byte) string {
	e := peek(head)
	switch {
	case e.Type == "res":
		return "responses"
	case e.Event != "" && !strings.HasPrefix(e.Event, "node.invoke."):
		return "events"
	case e.Payload.ID != "":
		return "invoke " + e.Payload.ID
	case e.Payload.InvokeID != "":
		return "invoke " + e.Payload.InvokeID
	default:
		return unknownKey
	}
}
