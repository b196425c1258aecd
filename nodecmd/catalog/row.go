package catalog

import (
	"cmp"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/store/text"
	"codex-node/store/threads"
)

// Row is one thread of the list, as the Gateway expects it. The Gateway refuses
// a null anywhere but in name, so what is empty is left out.
type Row struct {
	ThreadID  string          `json:"threadId"`
	SessionID string          `json:"sessionId"`
	Archived  bool            `json:"archived"`
	Status    activity.Status `json:"status"`
	// ActiveFlags says, in Codex's words, what an active thread waits for.
	ActiveFlags []string `json:"activeFlags,omitzero"`
	Source      string   `json:"source"`
	// Name is nil if the thread has none, and only then is FallbackName set.
	Name         *string `json:"name"`
	FallbackName string  `json:"fallbackName,omitzero"`
	Cwd          string  `json:"cwd,omitzero"`
	// The times are in Unix seconds.
	CreatedAt     int64  `json:"createdAt"`
	UpdatedAt     int64  `json:"updatedAt"`
	RecencyAt     int64  `json:"recencyAt"`
	ModelProvider string `json:"modelProvider,omitzero"`
	CLIVersion    string `json:"cliVersion,omitzero"`
	GitBranch     string `json:"gitBranch,omitzero"`

	// The rest is not sent to the Gateway. WaitingFor is what is asked, on one line.
	WaitingOn  activity.Reason `json:"waitingOn,omitzero"`
	WaitingFor string          `json:"waitingFor,omitzero"`
	// Failed says that the newest turn failed, in the last 24 hours.
	Failed bool `json:"failed,omitzero"`
}

var activeFlags = map[activity.Reason][]string{
	activity.Approval: {"waitingOnApproval"},
	activity.Question: {"waitingOnUserInput"},
}

func newRow(t *threads.Thread, state activity.State) Row {
	row := Row{
		ThreadID:      t.ID,
		SessionID:     t.ID,
		Status:        state.Status,
		Failed:        state.Failed,
		Source:        t.Source,
		Cwd:           t.Cwd,
		CreatedAt:     time.UnixMilli(t.CreatedMs).Unix(),
		UpdatedAt:     t.UpdatedAt().Unix(),
		RecencyAt:     time.UnixMilli(t.RecencyMs).Unix(),
		ModelProvider: t.ModelProvider,
		CLIVersion:    t.CLIVersion,
		GitBranch:     t.GitBranch,
	}
	if state.Wait != nil {
		row.WaitingOn, row.ActiveFlags = state.Wait.On, activeFlags[state.Wait.On]
	}
	if t.Named {
		row.Name = &t.Title
	} else {
		row.FallbackName = t.Title
	}
	return row
}

// Title is the thread's name, or else its first message.
func (r Row) Title() string { return *cmp.Or(r.Name, &r.FallbackName) }

// Mark is what to put before the title where nothing else can show a wait or a failure.
func (r Row) Mark() string {
	switch {
	case r.WaitingOn != "":
		return "⚠ "
	case r.Failed:
		return "✗ "
	}
	return ""
}

// markTitle is for the Gateway, which passes on no other sign of a wait or a failure.
func (r *Row) markTitle() {
	if mark := r.Mark(); mark != "" {
		r.setTitle(mark + r.Title())
	}
}

// respell puts the row's title in the Unicode form of what was searched for.
func (r *Row) respell(search string) {
	if search != "" {
		r.setTitle(text.InFormOf(r.Title(), search))
	}
}

// setTitle replaces whichever field holds the title, within the Gateway's limit.
func (r *Row) setTitle(title string) {
	title = text.CutUTF16(title, threads.MaxLabel)
	if r.Name != nil {
		r.Name = &title
	} else {
		r.FallbackName = title
	}
}
