package nodecmd

import (
	"context"
	"errors"
	"strings"
	"time"

	"codex-node/nodecmd/request"
	"codex-node/nodecmd/terminals"
	"codex-node/pty"
	"codex-node/store"
	"codex-node/store/paths"
	"codex-node/store/threads"
)

// The Gateway's own limits.
const (
	maxInitialMessage = 16384
	maxCells          = 2000
)

// statusTimeout keeps a status from waiting long on Codex's files.
const statusTimeout = 2 * time.Second

// ValidSize reports whether a terminal may have that size.
func ValidSize(size pty.Size) bool {
	return min(size.Cols, size.Rows) >= 1 && max(size.Cols, size.Rows) <= maxCells
}

// Terminal describes an open terminal.
type Terminal = terminals.Info

// Terminals lists the open terminals, oldest first.
func (n *Node) Terminals() []Terminal {
	ctx, cancel := context.WithTimeout(context.Background(), statusTimeout)
	defer cancel()
	return n.terminals.List(ctx)
}

// RunningTurn is a turn in a Codex that the node started.
type RunningTurn struct {
	// Thread and Title are empty if the thread is not known.
	Thread string `json:"threadId,omitempty"`
	Title  string `json:"title,omitempty"`
	// Where is "terminal" or "chat".
	Where string `json:"where"`
}

// TurnsAtRisk lists the turns that would be lost if the node stopped now. Those that
// run in Codex's daemon would go on.
func (n *Node) TurnsAtRisk() (turns []RunningTurn) {
	ctx, cancel := context.WithTimeout(context.Background(), statusTimeout)
	defer cancel()
	add := func(where string, ids []string) {
		for _, id := range ids {
			turn := RunningTurn{Thread: id, Where: where}
			if thread, err := n.catalog.List.Thread(ctx, id); err == nil {
				turn.Title = thread.Title
			}
			turns = append(turns, turn)
		}
	}
	add("terminal", n.terminals.OwnTurns(ctx))
	add("chat", n.chat.OwnTurns())
	return turns
}

// Open attaches the viewer to the terminal that a command asks for. After
// success the caller must call viewer.Leave.
func (n *Node) Open(ctx context.Context, c *Command, params []byte, viewer *pty.Viewer) (err error) {
	defer n.finishRequest(c.Name, &err)
	if err := n.catalog.CheckHomeID(params); err != nil {
		return err
	}
	wanted, err := c.terminal(ctx, params)
	if err != nil {
		return err
	}
	return n.attach(ctx, wanted, viewer)
}

// Attach is Open for the node's own user, who needs no declared command and
// may give just the start of an id.
func (n *Node) Attach(ctx context.Context, thread string, size pty.Size, viewer *pty.Viewer) (err error) {
	defer n.finishRequest("attach", &err)
	switch {
	case n.options.Surface.ReadOnly:
		return request.Invalid("this node is read-only; start it with --read-only=false to allow terminals")
	case n.options.Codex == "":
		return request.Unavailable("the node found no codex; see `codex-node doctor`", nil)
	case !ValidSize(size):
		return request.Invalid("a terminal has 1 to %d columns and rows", maxCells)
	}
	thread, err = n.catalog.Resolve(ctx, thread)
	if err != nil {
		return err
	}
	wanted, err := n.resume(ctx, thread, size)
	if err != nil {
		return err
	}
	return n.attach(ctx, wanted, viewer)
}

func (n *Node) attach(ctx context.Context, wanted terminals.Request, viewer *pty.Viewer) error {
	switch err := n.terminals.Attach(ctx, wanted, viewer); {
	case err == nil:
		return nil
	case errors.Is(err, terminals.ErrTooMany):
		return request.Unavailable(err.Error(), nil)
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, paths.ErrNoAnswer):
		return err
	default:
		return request.Unavailable("codex could not be started; run `codex-node doctor` on the node's computer", err)
	}
}

func (n *Node) resumeTerminal(ctx context.Context, params []byte) (terminals.Request, error) {
	p := request.Parse(params)
	id, size := p.Required("threadId", threads.MaxID), readSize(p)
	p.String("cwd", threads.MaxCwd) // some Gateways send it, but the thread's own folder is used
	if err := p.StrictErr(); err != nil {
		return terminals.Request{}, err
	}
	return n.resume(ctx, id, size)
}

func (n *Node) resume(ctx context.Context, id string, size pty.Size) (terminals.Request, error) {
	// Codex would take anything else for an option or a thread's name.
	if !store.IsUUID(id) {
		return terminals.Request{}, request.Invalid("threadId must be a UUID")
	}
	thread, err := n.catalog.Thread(ctx, id)
	if err != nil {
		return terminals.Request{}, err
	}
	return terminals.Request{Thread: thread.ID, Size: size, Program: n.codexInTerminal(thread.Cwd, []string{"resume", thread.ID}, nil)}, nil
}

func (n *Node) startTerminal(ctx context.Context, params []byte) (terminals.Request, error) {
	p := request.Parse(params)
	cwd, message, size := p.Text("cwd", threads.MaxCwd), p.Text("initialMessage", maxInitialMessage), readSize(p)
	if err := p.StrictErr(); err != nil {
		return terminals.Request{}, err
	}
	folder, err := typedFolder(ctx, cwd)
	if err != nil {
		return terminals.Request{}, err
	}
	if strings.ContainsRune(message, 0) {
		return terminals.Request{}, request.Invalid("initialMessage must not hold a NUL character")
	}
	var prompt []string
	if strings.TrimSpace(message) != "" {
		prompt = []string{"--", message}
	}
	return terminals.Request{Size: size, Program: n.codexInTerminal(folder, nil, prompt)}, nil
}

// typedFolder returns the folder that a person means. A folder's name may end in a
// space, so the untrimmed name is tried first.
func typedFolder(ctx context.Context, typed string) (string, error) {
	// With no home folder ExpandHome gives "", which is no folder.
	exact, _ := paths.ExpandHome(typed)
	trimmed, _ := paths.ExpandHome(strings.TrimSpace(typed))
	folder, err := paths.FirstFolder(ctx, exact, trimmed)
	if folder == "" && err == nil {
		return "", request.Invalid("cwd must be a folder that exists on this node, as an absolute path or one that starts with ~/")
	}
	return folder, err
}

func readSize(p *request.Params) pty.Size {
	return pty.Size{Cols: p.Int("cols", 1, maxCells, 80), Rows: p.Int("rows", 1, maxCells, 24)}
}
