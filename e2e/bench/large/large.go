// Package large makes very large Codex homes. Real Codex writes a few threads,
// and these are copied with new ids and times. Each home is made once, in the
// cache of real programs.
package large

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"codex-node/e2e/codex"
	"codex-node/e2e/peers"
)

// format is part of each home's name. Raise it when a recipe changes.
const format = 1

// Home describes a home that has been made.
type Home struct {
	// Dir is CODEX_HOME.
	Dir string
	// Listed is the ids of all that a list shows, newest first.
	Listed []string
	// Small is the listed threads of one turn, newest first.
	Small []Small
	// Long has the other threads, by the names that their recipe gives them.
	Long map[string]Long
}

// Small is a thread of one turn, whose prompt is SmallPrompt(Number).
type Small struct {
	ID     string
	Number int
}

// Long is a thread whose turns after the first each run the same commands.
type Long struct {
	ID          string
	Turns       int
	OutputBytes int
}

// A Recipe is one of the homes that this package can make.
type Recipe struct {
	name string
	fill func(*builder) error
}

type builder struct {
	ctx   context.Context
	cache *peers.Cache
	home  *codex.Home
	made  Home
}

// Open returns the home, having made it if the cache has none.
func (r Recipe) Open(ctx context.Context, cache *peers.Cache, program peers.Codex) (*Home, error) {
	const description = "home.json"
	dir, err := cache.Folder(ctx, fmt.Sprintf("home-%s-%s-%d", r.name, program.Version, format), func(dir string) error {
		home, err := codex.NewHome(program, dir, codex.Options{})
		if err != nil {
			return err
		}
		defer home.Close()
		b := &builder{ctx: ctx, cache: cache, home: home, made: Home{Dir: home.Dir, Long: map[string]Long{}}}
		if err := r.fill(b); err != nil {
			return err
		}
		data, err := json.Marshal(b.made)
		return errors.Join(err, os.WriteFile(filepath.Join(dir, description), data, 0o600))
	})
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(filepath.Join(dir, description))
	if err != nil {
		return nil, err
	}
	home := new(Home)
	return home, json.Unmarshal(data, home)
}

func (b *builder) statePath() string { return filepath.Join(b.home.Dir, "state_5.sqlite") }

func (b *builder) historyPath() string { return filepath.Join(b.home.Dir, "thread_history_1.sqlite") }

func (b *builder) rolloutPath(id string) (string, error) {
	paths, err := filepath.Glob(filepath.Join(b.home.Dir, "sessions/*/*/*/*"+id+".jsonl"))
	if err != nil || len(paths) != 1 {
		return "", fmt.Errorf("thread %s has the rollouts %q", id, paths)
	}
	return paths[0], nil
}
