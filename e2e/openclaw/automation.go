package openclaw

import (
	"context"
	"errors"
	"fmt"

	"codex-node/e2e/proc"
)

// RunAutomation runs a job now, as its schedule would, and waits for it to end well.
func (o *Operator) RunAutomation(ctx context.Context, job string) error {
	var started struct {
		RunID string `json:"runId"`
	}
	err := proc.Until(ctx, func() error {
		err := o.Call(ctx, "cron.run", Params{"id": job, "mode": "force"}, &started)
		if err == nil && started.RunID == "" {
			return errors.New("the job is still running from its schedule")
		}
		return err
	})
	if err != nil {
		return err
	}
	var runs struct {
		Entries []struct {
			Status string `json:"status"`
			Error  string `json:"error"`
		} `json:"entries"`
	}
	err = proc.Until(ctx, func() error {
		err := o.Call(ctx, "cron.runs", Params{"id": job, "runId": started.RunID}, &runs)
		if err == nil && len(runs.Entries) == 0 {
			return errors.New("the run has not ended")
		}
		return err
	})
	if err == nil && runs.Entries[0].Status != "ok" {
		return fmt.Errorf("the run's status is %s: %s", runs.Entries[0].Status, runs.Entries[0].Error)
	}
	return err
}
