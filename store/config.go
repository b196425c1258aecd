package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const (
	defaultProvider = "openai"
	byteOrderMark   = "\ufeff"
)

// ErrConfig means that there is no telling where Codex keeps its databases.
var ErrConfig = errors.New("cannot read sqlite_home from " + configFile)

// config is what we need of Codex's settings.
type config struct {
	SQLiteHome    string `toml:"sqlite_home"`
	ModelProvider string `toml:"model_provider"`
	// fault is a mistake in the file that does not keep us from reading the home.
	fault error
}

func parseConfig(r io.Reader) (config, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return config{}, err
	}
	var c config
	err = toml.Unmarshal(bytes.TrimPrefix(data, []byte(byteOrderMark)), &c)
	if err != nil && !bytes.Contains(data, []byte("sqlite_home")) {
		return config{fault: err}, nil
	}
	return c, err
}

// settings is where Codex's databases are, and what it fills in for a row.
type settings struct {
	version  uint64
	dir      string
	chosenBy string
	provider string
}

func (h *Home) settings() (settings, error) {
	version := h.config.refresh()
	c, err := h.config.get()
	if err != nil {
		return settings{}, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	s := settings{version: version, dir: h.dir, provider: cmp.Or(c.ModelProvider, defaultProvider)}
	if dir := expandHome(c.SQLiteHome); dir != "" {
		s.dir, s.chosenBy = dir, "sqlite_home in "+configFile
		if !filepath.IsAbs(dir) {
			s.dir = filepath.Join(h.dir, dir)
		}
	} else if dir := strings.TrimSpace(h.sqliteHome); dir != "" {
		s.dir, s.chosenBy = absolute(dir), "CODEX_SQLITE_HOME"
	}
	return s, nil
}

func expandHome(path string) string {
	if first, _, _ := strings.Cut(filepath.ToSlash(path), "/"); first == "~" {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, path[1:])
		}
	}
	return path
}
