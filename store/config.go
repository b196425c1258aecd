package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"codex-node/store/paths"
	"codex-node/store/text"
)

const defaultProvider = "openai"

// ErrConfig means that there is no telling where Codex keeps its databases.
var ErrConfig = errors.New("cannot read sqlite_home from " + configFile)

// Config is what Codex's settings mean for a reader of its home.
type Config struct {
	DatabaseDir string
	// ChosenBy names the setting that moved the databases out of the home, if any.
	ChosenBy string
	// Provider is the model provider of a thread that names none.
	Provider string
}

// configValues is what we need of one of Codex's settings files.
type configValues struct {
	SQLiteHome    string `toml:"sqlite_home"`
	ModelProvider string `toml:"model_provider"`

	// fault is a mistake in the file that does not keep us from reading the home.
	fault error
}

func parseConfig(r io.Reader) (configValues, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return configValues{}, err
	}
	var values configValues
	err = toml.Unmarshal(text.TrimBOM(data), &values)
	if err != nil && !bytes.Contains(data, []byte("sqlite_home")) {
		return configValues{fault: err}, nil
	}
	return values, err
}

// Config reads Codex's settings as they are now.
func (h *Home) Config() (Config, error) {
	h.config.Refresh()
	values, err := h.config.Get()
	if err != nil {
		return Config{}, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	config := Config{DatabaseDir: h.Dir, Provider: cmp.Or(values.ModelProvider, defaultProvider)}
	variable := strings.TrimSpace(h.sqliteHome)
	switch {
	case values.SQLiteHome != "":
		config.ChosenBy = "sqlite_home in " + configFile
		config.DatabaseDir, err = paths.ExpandHome(values.SQLiteHome)
		if !filepath.IsAbs(config.DatabaseDir) {
			config.DatabaseDir = filepath.Join(h.Dir, config.DatabaseDir)
		}
	case variable != "":
		config.ChosenBy = "CODEX_SQLITE_HOME"
		config.DatabaseDir, err = paths.Absolute(variable)
	}
	if err != nil {
		return Config{}, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	return config, nil
}
