package large

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"time"

	"codex-node/e2e/codex"
	"codex-node/e2e/peers"
)

const (
	smallPrompt = "Task " + numberMark + ": make the queue worker retry a failed upload"
	// SmallReply ends the one turn of every small thread.
	SmallReply = "The worker now retries three times, waits longer before each try, and logs the last error."
	// legacyEvery makes one small thread in so many a legacy one.
	legacyEvery = 4
	// threadGap is the time between small threads.
	threadGap = 10 * time.Minute
)

// SmallPrompt is the prompt, and so the title, of the nth newest small thread.
func SmallPrompt(n int) string { return smallPromptPattern.copy(variation{number: n}) }

var smallPromptPattern = newPattern(smallPrompt)

// A threadPattern is a thread that Codex wrote, with its rows in both databases.
type threadPattern struct {
	id, name, rollout pattern
	written           time.Time
	rows              []rowPattern
}

// recordSmall has a Codex write one small thread, and returns its id.
func (b *builder) recordSmall(program peers.Codex, legacy bool) (string, error) {
	home := *b.home
	home.Codex = program
	home.Model.Script(smallPrompt, codex.Think("**Looking for the worker's loop**"), codex.Shell("ls /"), codex.Answer(SmallReply))
	ids, err := home.Record(b.ctx, codex.Thread{Prompts: []string{smallPrompt}, Legacy: legacy})
	if err != nil {
		return "", err
	}
	return ids[0], nil
}

// addSmall adds count threads of one turn, and returns their ids, newest first. The
// nth newest is a copy of the recorded thread that older(n) names, if it names one.
func (b *builder) addSmall(count int, older func(n int) string) (ids []string, err error) {
	paginated, err := b.recordSmall(b.home.Codex, false)
	if err != nil {
		return nil, err
	}
	legacy, err := b.recordSmall(b.home.Codex, true)
	if err != nil {
		return nil, err
	}
	state, err := begin(b.statePath())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, state.end()) }()
	history, err := begin(b.historyPath())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, history.end()) }()

	patterns := map[string]threadPattern{}
	ids = make([]string, count)
	for n := count - 1; n >= 0; n-- { // oldest first, as the rows would lie
		recorded := paginated
		if n%legacyEvery == legacyEvery-1 {
			recorded = legacy
		}
		recorded = cmp.Or(older(n), recorded)
		if _, taken := patterns[recorded]; !taken {
			patterns[recorded], err = b.takePattern(state, history, recorded)
			if err != nil {
				return nil, err
			}
		}
		original, v := patterns[recorded], variation{number: n, shift: -time.Duration(n+1) * threadGap}
		if err := b.addCopy(original, v); err != nil {
			return nil, err
		}
		ids[n] = original.id.copy(v)
	}
	return ids, nil
}

// takePattern removes a thread from the home, and returns it as a pattern.
func (b *builder) takePattern(state, history transaction, id string) (threadPattern, error) {
	path, err := b.rolloutPath(id)
	if err != nil {
		return threadPattern{}, err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return threadPattern{}, err
	}
	t := threadPattern{id: newPattern(id), name: newPattern(filepath.Base(path)), rollout: newPattern(string(text)), written: time.Now()}
	t.rows, err = state.take("threads", "id", id)
	if err != nil {
		return threadPattern{}, err
	}
	for _, table := range historyTables {
		rows, err := history.take(table, "thread_id", id)
		if err != nil {
			return threadPattern{}, err
		}
		t.rows = append(t.rows, rows...)
	}
	return t, os.Remove(path)
}

func (b *builder) addCopy(t threadPattern, v variation) error {
	name := t.name.copy(v)
	date := name[len("rollout-"):]
	path := filepath.Join(b.home.Dir, "sessions", date[:4], date[5:7], date[8:10], name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path, t.rollout.appendCopy(nil, v), 0o600); err != nil {
		return err
	}
	for _, row := range t.rows {
		if err := row.insertCopy(v, path); err != nil {
			return err
		}
	}
	return os.Chtimes(path, time.Time{}, t.written.Add(v.shift))
}
