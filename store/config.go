package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"codex-node/store/paths"
	"codex-node/store/stamp"
	"codex-node/store/text"
)

const defaultProvider = "openai"

// ErrConfig means that there is no telling where Codex keeps its databases.
var ErrConfig = errors.New("cannot read sqlite_home from Codex's settings")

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

// newConfigFiles returns Codex's settings files. Each overrides those after it.
func newConfigFiles(home, systemDir string) (files []*stamp.Cached[configValues]) {
	systemDir = cmp.Or(systemDir, defaultSystemDir())
	managedDir := systemDir
	if runtime.GOOS == "windows" {
		managedDir = home
	}
	for _, path := range []string{
		filepath.Join(systemDir, "requirements.toml"),
		filepath.Join(managedDir, "managed_config.toml"),
		filepath.Join(home, "config.toml"),
		filepath.Join(systemDir, "config.toml"),
	} {
		files = append(files, stamp.NewCached(path, parseConfig))
	}
	return files
}

func defaultSystemDir() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(cmp.Or(os.Getenv("ProgramData"), `C:\ProgramData`), "OpenAI", "Codex")
	}
	return "/etc/codex"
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
	config, err := h.readConfig()
	if err != nil {
		return Config{}, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	config.DatabaseDir = cmp.Or(config.DatabaseDir, h.Dir)
	config.Provider = cmp.Or(config.Provider, defaultProvider)
	return config, nil
}

// readConfig leaves empty what no setting names.
func (h *Home) readConfig() (config Config, err error) {
	for _, file := range h.configFiles {
		file.Refresh()
		values, err := file.Get()
		if err != nil {
			return config, err
		}
		config.Provider = cmp.Or(config.Provider, values.ModelProvider)
		if config.DatabaseDir != "" || values.SQLiteHome == "" {
			continue
		}
		dir, err := paths.ExpandHome(values.SQLiteHome)
		if err != nil {
			return config, err
		}
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(filepath.Dir(file.Path), dir)
		}
		config.DatabaseDir = filepath.Clean(dir)
		config.ChosenBy = "sqlite_home in " + strings.TrimPrefix(file.Path, h.Path(""))
	}
	if variable := strings.TrimSpace(h.sqliteHome); config.DatabaseDir == "" && variable != "" {
		config.ChosenBy = "CODEX_SQLITE_HOME"
		config.DatabaseDir, err = paths.Absolute(variable)
	}
	return config, err
}
