package catalog

import (
	"cmp"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/store/threads"
)

// Row is one thread of the list, as the Gateway expects it. The Gateway refuses
// a null anywhere but in name, so what is empty is left out.
type Row struct {
	ThreadID  string          `json:"threadId"`
	SessionID string          `json:"sessionId"`
	Archived  bool            `json:"archived"`
	Status    activity.Status `json:"status"`
	Source    string          `json:"source"`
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
}

func newRow(t *threads.Thread, status activity.Status) Row {
	row := Row{
		ThreadID:      t.ID,
		SessionID:     t.ID,
		Status:        status,
		Source:        t.Source,
		Cwd:           t.Cwd,
		CreatedAt:     t.CreatedAt.Unix(),
		UpdatedAt:     t.UpdatedAt.Unix(),
		RecencyAt:     time.UnixMilli(t.RecencyMs).Unix(),
		ModelProvider: t.ModelProvider,
		CLIVersion:    t.CLIVersion,
		GitBranch:     t.GitBranch,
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
