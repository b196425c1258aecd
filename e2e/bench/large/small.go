package large

import (
	"errors"
	"os"
	"path/filepath"
	"time"

	"codex-node/e2e/codex"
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

// addSmall adds count threads of one turn, and returns their ids, newest first.
func (b *builder) addSmall(count int) (ids []string, err error) {
	b.home.Model.Script(smallPrompt, codex.Think("**Looking for the worker's loop**"), codex.Shell("ls /"), codex.Answer(SmallReply))
	prompts := []string{smallPrompt}
	recorded, err := b.home.Record(b.ctx, codex.Thread{Prompts: prompts}, codex.Thread{Prompts: prompts, Legacy: true})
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

	paginated, err := b.takePattern(state, history, recorded[0])
	if err != nil {
		return nil, err
	}
	legacy, err := b.takePattern(state, history, recorded[1])
	if err != nil {
		return nil, err
	}
	ids = make([]string, count)
	for n := count - 1; n >= 0; n-- { // oldest first, as the rows would lie
		original, v := paginated, variation{number: n, shift: -time.Duration(n+1) * threadGap}
		if n%legacyEvery == legacyEvery-1 {
			original = legacy
		}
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
