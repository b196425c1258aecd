//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/e2e/codex"
	"codex-node/e2e/node"
	"codex-node/e2e/peers"
	"codex-node/e2e/proc"
	"codex-node/nodecmd/catalog"
)

// Each change is made by the real Codex, and must show in the very next search.
func TestSearchFollowsCodex(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 3*proc.Timeout)
	defer cancel()
	home := must(codex.NewHome(suite.codex[peers.CodexVersion], t.TempDir(), codex.Options{}))(t)
	defer home.Close()
	computer := &node.Node{Binary: suite.binary, Home: home}
	wantFound := func(term, matchType string, want ...string) {
		t.Helper()
		cmd := computer.Command(ctx, "search", "--json", term)
		printed, _ := cmd.Output() // the status is checked below
		var results []catalog.SearchResult
		check(t, json.Unmarshal(printed, &results))
		var got []string
		for _, result := range results {
			got = append(got, result.ThreadID)
			if result.Matches[0].Type != matchType {
				t.Errorf("%q is found in %+v, not in a %s", term, result.Matches, matchType)
			}
		}
		if !slices.Equal(got, want) || (cmd.ProcessState.ExitCode() == 0) != (len(want) > 0) {
			t.Errorf("%q finds %q with %v, want %q", term, got, cmd.ProcessState, want)
		}
	}

	home.Model.Script("Work", codex.Think("pondering"), codex.Shell(`printf 'smooth%s' ly`), codex.Shell(`printf 'no such %s' widget; exit 3`),
		codex.Patch("*** Add File: invoice.go\n+package hidden"), codex.Answer("Größe \"geändert\" 請求書"))
	home.Model.Script("Again", codex.Fail("The quota is spent."))
	prompts := []string{"Work", "Again"}
	ids := must(home.Record(ctx, codex.Thread{Prompts: prompts, Legacy: true}, codex.Thread{Prompts: prompts}))(t)
	legacy, paginated := ids[0], ids[1]
	wantTheWork := func(want ...string) {
		t.Helper()
		wantFound(`GRÖßE "geändert"`, "agentMessage", want...)
		wantFound(`printf 'smooth%s'`, "commandExecution", want...)
		wantFound("no such widget", "commandExecution", want...)
		wantFound("invoice.go", "fileChange", want...)
	}
	wantTheWork(paginated, legacy)
	wantFound("quota is spent", "error", paginated, legacy)
	for _, unshown := range []string{"pondering", "smoothly", "package hidden", "Do as the user asks", "environment_context", "/bin/bash"} {
		wantFound(unshown, "")
	}

	server := must(home.AppServer(ctx))(t)
	call := func(method string, params codex.Params, result any) {
		t.Helper()
		params["threadId"] = paginated
		check(t, server.Call(method, params, result))
	}
	call("thread/resume", codex.Params{"excludeTurns": true}, nil)
	check(t, server.Turn(paginated, "Mind the zebra"))
	wantFound("zebra", "userMessage", paginated)

	var fork struct {
		Thread struct {
			ID string `json:"id"`
		} `json:"thread"`
	}
	call("thread/fork", codex.Params{"excludeTurns": true}, &fork)
	check(t, server.Turn(fork.Thread.ID, "A fork"))
	wantFound("zebra", "userMessage", fork.Thread.ID, paginated)
	check(t, server.Call("thread/archive", codex.Params{"threadId": fork.Thread.ID}, nil))
	wantFound("zebra", "userMessage", paginated)

	var newest struct {
		Data []struct {
			ID string `json:"id"`
		} `json:"data"`
	}
	call("thread/turns/list", codex.Params{"limit": 1}, &newest)
	call("thread/revert", codex.Params{"beforeTurnId": newest.Data[0].ID}, nil)
	wantFound("zebra", "")
	call("thread/name/set", codex.Params{"name": "Nightly"}, nil)
	wantFound("nightly", "title", paginated)
	check(t, server.Close())

	must(proc.Output(home.Command(ctx, "migrate-rollouts", "--apply", "--thread", legacy)))(t)
	wantTheWork(paginated, legacy)

	config := filepath.Join(home.Dir, "config.toml")
	compressing := bytes.Replace(must(os.ReadFile(config))(t), []byte("[features]\n"), []byte("[features]\nlocal_thread_store_compression = true\n"), 1)
	check(t, os.WriteFile(config, compressing, 0o600))
	rollout := must(filepath.Glob(filepath.Join(home.Dir, "sessions/*/*/*/*"+legacy+".jsonl")))(t)[0]
	check(t, os.Chtimes(rollout, time.Time{}, time.Now().AddDate(0, -1, 0)))
	server = must(home.AppServer(ctx))(t)
	defer server.Close()
	check(t, server.Until(ctx, func() error {
		if _, err := os.Stat(rollout); err == nil {
			return fmt.Errorf("%s is not compressed", rollout)
		}
		return nil
	}))
	wantTheWork(paginated, legacy)

	check(t, server.Call("thread/delete", codex.Params{"threadId": legacy}, nil))
	wantTheWork(paginated)
}
