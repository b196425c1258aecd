package gatewaytest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxChunkBytes = 16384
	// maxAhead is how many chunks may be in flight with every real Gateway.
	maxAhead = 32
)

// ErrGone means that the node's connection ended first.
var ErrGone = errors.New("the node disconnected")

// Failure is a result that is not ok.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (f *Failure) Error() string { return f.Code + ": " + f.Message }

// Invoke is a command that was sent to a node.
type Invoke struct {
	ID      string
	Sent    time.Time
	node    *Node
	changed chan struct{}

	mu      sync.Mutex
	inputs  int
	seen    Progress
	holding bool
	held    []string
	ahead   map[int]string // chunks that wait for an earlier one
}

// Progress is what has come back for an invoke.
type Progress struct {
	Output []byte
	Chunks int
	// Done says that the result is in: Payload, or else Failure.
	Done    bool
	Payload jsontext.Value
	Failure *Failure
	// At is when the latest frame had arrived, before it was parsed.
	At time.Time
}

// Start sends a command with those JSON params and no deadline.
func (n *Node) Start(command, params string) *Invoke { return n.start(command, params, false, 0) }

// StartHolding is Start for an invoke whose chunks and result are acknowledged only by Acknowledge.
func (n *Node) StartHolding(command, params string) *Invoke { return n.start(command, params, true, 0) }

// StartWithTimeout is Start with a deadline, which only the node enforces.
func (n *Node) StartWithTimeout(command, params string, timeout time.Duration) *Invoke {
	return n.start(command, params, false, timeout)
}

func (n *Node) start(command, params string, holding bool, timeout time.Duration) *Invoke {
	n.mu.Lock()
	n.lastID++
	i := &Invoke{ID: "invoke-" + strconv.Itoa(n.lastID), node: n, changed: make(chan struct{}, 1), holding: holding, ahead: map[int]string{}}
	n.invokes[i.ID] = i
	n.mu.Unlock()
	payload := fmt.Sprintf(`{"id":%q,"nodeId":%q,"command":%q,"paramsJSON":%s,"timeoutMs":%d}`,
		i.ID, n.Connect.Device.ID, command, quote(params), timeout.Milliseconds())
	i.Sent = time.Now()
	n.Event("node.invoke.request", payload)
	return i
}

// Call sends a command and waits for its result. A refusal is a *Failure.
func (n *Node) Call(ctx context.Context, command, params string) (jsontext.Value, error) {
	return n.Start(command, params).Result(ctx)
}

// Input types into a terminal.
func (i *Invoke) Input(data string) { i.input(`{"kind":"data","data":` + quote(data) + `}`) }

// Resize sets a terminal's size.
func (i *Invoke) Resize(cols, rows int) {
	i.input(fmt.Sprintf(`{"kind":"resize","cols":%d,"rows":%d}`, cols, rows))
}

func (i *Invoke) input(payload string) {
	i.mu.Lock()
	seq := i.inputs
	i.inputs++
	i.mu.Unlock()
	i.node.Event("node.invoke.input", fmt.Sprintf(`{"id":%q,"nodeId":%q,"seq":%d,"payloadJSON":%s}`, i.ID, i.node.Connect.Device.ID, seq, quote(payload)))
}

// Cancel tells the node that the invoke is no longer wanted.
func (i *Invoke) Cancel() {
	i.node.Event("node.invoke.cancel", fmt.Sprintf(`{"invokeId":%q,"nodeId":%q}`, i.ID, i.node.Connect.Device.ID))
}

// Acknowledge answers the held chunks, newest first, as a Gateway may. The oldest
// spared of them stay held; with none spared, later chunks are not held either.
func (i *Invoke) Acknowledge(spared int) {
	for _, id := range slices.Backward(i.takeHeld(spared)) {
		i.node.accept(id, `{"ok":true,"ignored":false}`)
	}
}

// Ignore answers the held chunks as a Gateway does that has forgotten the invoke.
func (i *Invoke) Ignore() {
	for _, id := range i.takeHeld(0) {
		i.node.accept(id, `{"ok":true,"ignored":true}`)
	}
}

// Refuse answers the held chunks with an error that is not retryable.
func (i *Invoke) Refuse() {
	for _, id := range i.takeHeld(0) {
		i.node.refuse(id, "INVALID_REQUEST")
	}
}

func (i *Invoke) takeHeld(spared int) []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	ids := slices.Clone(i.held[spared:])
	i.held, i.holding = i.held[:spared], spared > 0
	return ids
}

// Until waits for a condition. One goroutine at a time may wait on an invoke.
func (i *Invoke) Until(ctx context.Context, holds func(Progress) bool) (Progress, error) {
	for gone := false; ; {
		i.mu.Lock()
		seen := i.seen
		i.mu.Unlock()
		switch {
		case holds(seen):
			return seen, nil
		case seen.Failure != nil:
			return seen, seen.Failure
		case seen.Done:
			return seen, fmt.Errorf("the invoke ended with %s", seen.Payload)
		case gone:
			return seen, ErrGone
		}
		select {
		case <-i.changed:
		case <-i.node.gone:
			gone = true
		case <-ctx.Done():
			return seen, ctx.Err()
		}
	}
}

// Shows waits until a terminal's output holds the text.
func (i *Invoke) Shows(ctx context.Context, text string) (Progress, error) {
	searched := 0
	return i.Until(ctx, func(p Progress) bool {
		from := max(0, searched-len(text))
		searched = len(p.Output)
		return bytes.Contains(p.Output[from:], []byte(text))
	})
}

// Result waits for the result. A refusal is a *Failure.
func (i *Invoke) Result(ctx context.Context) (jsontext.Value, error) {
	seen, err := i.Until(ctx, func(p Progress) bool { return p.Done && p.Failure == nil })
	return seen.Payload, err
}

// update changes what was seen of an invoke, and reports whether it is known.
func (n *Node) update(id string, arrived time.Time, change func(*Invoke)) bool {
	n.mu.Lock()
	i := n.invokes[id]
	n.mu.Unlock()
	if i == nil {
		return false
	}
	i.mu.Lock()
	change(i)
	i.seen.At = arrived
	i.mu.Unlock()
	select {
	case i.changed <- struct{}{}:
	default:
	}
	return true
}

func (n *Node) progress(r request, arrived time.Time) {
	var p struct {
		InvokeID string `json:"invokeId"`
		NodeID   string `json:"nodeId"`
		Seq      int    `json:"seq"`
		Chunk    string `json:"chunk"`
	}
	if err := json.Unmarshal(r.Params, &p, json.RejectUnknownMembers(true)); err != nil || len(p.Chunk) > maxChunkBytes || p.NodeID != n.Connect.Device.ID {
		n.gateway.fault("bad progress of %d bytes: %v", len(p.Chunk), err)
	}
	holding := false
	known := n.update(p.InvokeID, arrived, func(i *Invoke) {
		if _, repeated := i.ahead[p.Seq]; repeated || p.Seq < i.seen.Chunks || p.Seq >= i.seen.Chunks+maxAhead {
			n.gateway.fault("chunk %d came while %d was due", p.Seq, i.seen.Chunks)
		}
		i.ahead[p.Seq] = p.Chunk
		for chunk, due := i.ahead[i.seen.Chunks]; due; chunk, due = i.ahead[i.seen.Chunks] {
			delete(i.ahead, i.seen.Chunks)
			i.seen.Chunks++
			i.seen.Output = append(i.seen.Output, chunk...)
		}
		holding = i.holding
		if holding {
			i.held = append(i.held, r.ID)
		}
	})
	if !holding {
		n.accept(r.ID, `{"ok":true,"ignored":`+strconv.FormatBool(!known)+`}`)
	}
}

func (n *Node) result(r request, arrived time.Time) {
	var result struct {
		ID          string         `json:"id"`
		NodeID      string         `json:"nodeId"`
		OK          bool           `json:"ok"`
		Payload     jsontext.Value `json:"payload"`
		PayloadJSON string         `json:"payloadJSON"`
		Error       *Failure       `json:"error"`
	}
	err := json.Unmarshal(r.Params, &result, json.RejectUnknownMembers(true))
	explained := result.Error != nil && result.Error.Code != "" && result.Error.Message != ""
	complete := result.OK || explained
	if err != nil || result.NodeID != n.Connect.Device.ID || !complete {
		n.gateway.fault("bad result %.200s: %v", r.Params, err)
	}
	if result.PayloadJSON != "" {
		result.Payload = jsontext.Value(result.PayloadJSON)
	}
	holding := false
	n.update(result.ID, arrived, func(i *Invoke) {
		i.seen.Done, i.seen.Payload, i.seen.Failure = true, result.Payload, result.Error
		holding = i.holding
		if holding {
			i.held = append(i.held, r.ID)
		}
	})
	n.mu.Lock()
	delete(n.invokes, result.ID)
	n.mu.Unlock()
	if !holding {
		n.accept(r.ID, `{"ok":true}`)
	}
}
