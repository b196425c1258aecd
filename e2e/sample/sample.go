// Package sample has the real Codex write a few threads that are worth looking
// at. The model's part is scripted; the commands and patches really run.
package sample

import (
	"context"
	"embed"
	"io/fs"
	"os"

	"codex-node/e2e/codex"
)

//go:embed project
var files embed.FS

// Threads are the ids of the sample's threads.
type Threads struct {
	// Fix has reasoning, a failing and a passing command, and a diff. It is the newest.
	Fix string
	// Legacy is in the older history format, of which Codex's own answer omits the commands.
	Legacy string
	// Research has a web search, and then a turn that failed.
	Research string
}

// Write adds the threads and their project folders to a home.
func Write(ctx context.Context, home *codex.Home) (Threads, error) {
	uploader, err := home.AddProject("uploader")
	if err != nil {
		return Threads{}, err
	}
	notes, err := home.AddProject("notes")
	if err != nil {
		return Threads{}, err
	}
	project, err := fs.Sub(files, "project")
	if err != nil {
		return Threads{}, err
	}
	if err := os.CopyFS(uploader, project); err != nil {
		return Threads{}, err
	}
	turn := func(prompt string, steps ...codex.Step) string {
		home.Model.Script(prompt, steps...)
		return prompt
	}
	ids, err := home.Record(ctx,
		codex.Thread{Cwd: notes, Name: "Compare backoffs", Prompts: []string{
			turn("Which backoff suits many clients that fail at once?",
				codex.Search("exponential backoff with jitter"),
				codex.Answer("Use **full jitter**: wait a random time up to the exponential delay.\n\n"+
					"| Scheme | After a shared outage |\n|---|---|\n| Fixed | Steady load, slow to recover |\n"+
					"| Exponential | Clients return in waves |\n| Full jitter | Clients spread out |")),
			turn("Now simulate 10,000 clients.", codex.Remark("I will start with the arrival times."),
				codex.Fail("The model is at capacity. Try again later.")),
		}},
		codex.Thread{Cwd: uploader, Name: "Write a README", Legacy: true, Prompts: []string{
			turn("Give this project a short README.",
				codex.Shell("ls src test"),
				codex.Patch("*** Add File: README.md\n+# uploader\n+\n+Sends files, and tries again when that fails.\n+\n+Test it with `node test/retry.mjs`."),
				codex.Answer("I added `README.md`, with what the project does and how to test it.")),
		}},
		codex.Thread{Cwd: uploader, Name: "Cap the retry delay", Prompts: []string{
			turn("Do the tests pass?",
				codex.Shell("node test/retry.mjs"),
				codex.Answer("No: attempt 12 waits far too long.")),
			turn("Uploads stall for minutes after an outage. Find out why and fix it.",
				codex.Think("**Looking at the backoff**: a stall that grows with the outage suggests a delay with no limit."),
				codex.Patch("*** Update File: src/retry.mjs\n@@\n const BASE_MS = 250;\n+const MAX_MS = 30_000;\n@@\n"+
					"-  return BASE_MS * 2 ** attempt;\n+  return Math.min(BASE_MS * 2 ** attempt, MAX_MS);"),
				codex.Shell("node test/retry.mjs"),
				codex.Answer("The delay doubled for ever. It now stops at 30 s, and all 3 tests pass.")),
		}},
	)
	if err != nil {
		return Threads{}, err
	}
	return Threads{Research: ids[0], Legacy: ids[1], Fix: ids[2]}, nil
}
