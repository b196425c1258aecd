package codex

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"codex-node/e2e/proc"
)

// Params are the parameters of an app-server method, spelt as on the wire.
type Params map[string]any

// AppServer drives `codex app-server`, as an editor does. It serves one goroutine at a time.
type AppServer struct {
	*proc.Process
	requests io.WriteCloser
	output   *io.PipeReader
	messages *jsontext.Decoder
	lastID   int
	// turnsEnded counts, by thread, the endings that WaitTurn has not yet taken.
	turnsEnded map[string]int
}

type rpcMessage struct {
	ID     int    `json:"id"`
	Method string `json:"method"`
	Params struct {
		ThreadID string `json:"threadId"`
	} `json:"params"`
	Result jsontext.Value `json:"result"`
	Error  *struct {
		Message string `json:"message"`
	} `json:"error"`
}

// AppServer starts Codex on this home. It is killed when ctx ends, which is what bounds each call.
func (h *Home) AppServer(ctx context.Context) (*AppServer, error) {
	cmd := h.Command(ctx, "app-server")
	requests, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, stdout := io.Pipe()
	cmd.Stdout = stdout
	process, err := proc.Start(cmd)
	if err != nil {
		return nil, err
	}
	go func() {
		<-process.Done()
		stdout.CloseWithError(fmt.Errorf("codex app-server exited\n%s", process.Tail()))
	}()
	s := &AppServer{Process: process, requests: requests, output: output, messages: jsontext.NewDecoder(output), turnsEnded: map[string]int{}}
	// The client's name becomes the originator of its threads.
	err = s.Call("initialize", Params{
		"clientInfo":   Params{"name": "codex_vscode", "version": "1.0.0"},
		"capabilities": Params{"experimentalApi": true},
	}, nil)
	if err == nil {
		err = s.send(Params{"method": "initialized"})
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close lets Codex finish writing and exit, which releases its threads.
func (s *AppServer) Close() error {
	err := s.requests.Close()
	_, _ = io.Copy(io.Discard, s.output) // ends, always with an error, when Codex has exited
	return err
}

func (s *AppServer) send(message Params) error {
	line, err := json.Marshal(message)
	if err != nil {
		return err
	}
	_, err = s.requests.Write(append(line, '\n'))
	return err
}

func (s *AppServer) next() (rpcMessage, error) {
	var message rpcMessage
	err := json.UnmarshalDecode(s.messages, &message)
	if message.Method == "turn/completed" {
		s.turnsEnded[message.Params.ThreadID]++
	}
	return message, err
}

// Call calls a method and decodes its answer into result, unless that is nil.
func (s *AppServer) Call(method string, params Params, result any) error {
	s.lastID++
	if err := s.send(Params{"id": s.lastID, "method": method, "params": params}); err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	for {
		message, err := s.next()
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", method, err)
		case message.Method != "" || message.ID != s.lastID:
		case message.Error != nil:
			return fmt.Errorf("%s: %s", method, message.Error.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(message.Result, result)
		}
	}
}

// StartThread makes a thread and returns its id. params need a cwd, and may set historyMode.
func (s *AppServer) StartThread(params Params) (string, error) {
	var answer struct {
		Thread struct {
			ID string `json:"id"`
		} `json:"thread"`
	}
	err := s.Call("thread/start", params, &answer)
	return answer.Thread.ID, err
}

// BeginTurn sends a prompt and returns while the turn runs.
func (s *AppServer) BeginTurn(thread, prompt string) error {
	return s.Call("turn/start", Params{"threadId": thread, "input": []Params{{"type": "text", "text": prompt}}}, nil)
}

// WaitTurn waits for the end of the turn that BeginTurn began.
func (s *AppServer) WaitTurn(thread string) error {
	for s.turnsEnded[thread] == 0 {
		if _, err := s.next(); err != nil {
			return err
		}
	}
	s.turnsEnded[thread]--
	return nil
}

// Turn runs one turn to its end.
func (s *AppServer) Turn(thread, prompt string) error {
	if err := s.BeginTurn(thread, prompt); err != nil {
		return err
	}
	return s.WaitTurn(thread)
}

// Thread describes a thread for Codex to write.
type Thread struct {
	// Cwd is the home's Project unless set.
	Cwd string
	// Name may be empty, and then the row shows the first prompt.
	Name string
	// Legacy asks a Codex that has two history modes for the older one.
	Legacy  bool
	Prompts []string
}

// Record has Codex write the threads, oldest first, and exit. It returns their ids.
func (h *Home) Record(ctx context.Context, threads ...Thread) (ids []string, err error) {
	server, err := h.AppServer(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	for _, thread := range threads {
		if thread.Cwd == "" {
			thread.Cwd = h.Project
		}
		id, err := server.record(thread)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func (s *AppServer) record(thread Thread) (string, error) {
	params := Params{"cwd": thread.Cwd}
	if thread.Legacy {
		params["historyMode"] = "legacy"
	}
	id, err := s.StartThread(params)
	if err != nil {
		return "", err
	}
	for _, prompt := range thread.Prompts {
		if err := s.Turn(id, prompt); err != nil {
			return "", err
		}
	}
	if thread.Name != "" {
		err = s.Call("thread/name/set", Params{"threadId": id, "name": thread.Name}, nil)
	}
	return id, err
}
