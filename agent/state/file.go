package state

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/natefinch/atomic"

	"codex-node/store/text"
)

// formatVersion is in every file. Raising it takes a migration from each earlier one.
const formatVersion = 1

// versioned is a file's layout: the version beside the fields of its content.
type versioned[T any] struct {
	Version int `json:"version"`
	Content T   `json:",embed"` //nolint:staticcheck // it does not know this option of the JSON library
}

// FileError is a state file that cannot be used. It is left as it is.
type FileError struct {
	Path    string
	Problem string
	Fix     string
}

func (e *FileError) Error() string { return e.Path + " " + e.Problem + "; " + e.Fix }

func damaged(path, detail string) error {
	fix := "restore it from a backup, or delete it and pair again"
	if filepath.Base(path) == identityFile {
		fix = "restore it from a backup, or delete it and " + credentialsFile + " to pair as a new node"
	}
	return &FileError{Path: path, Problem: "is damaged (" + detail + ")", Fix: fix}
}

func tooNew(path string, version int) error {
	return &FileError{Path: path, Problem: fmt.Sprintf("has format %d, from a newer codex-node", version), Fix: "upgrade codex-node"}
}

// load reads a file that only we write, and reports whether it exists.
func load[T any](path string, content *T) (bool, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	data = text.TrimBOM(data)
	// The decoder's own messages are withheld: they can quote a secret.
	var header versioned[struct{}]
	switch err := json.Unmarshal(data, &header); {
	case err != nil:
		return true, damaged(path, "not a JSON object in UTF-8")
	case header.Version > formatVersion:
		return true, tooNew(path, header.Version)
	case header.Version < 1:
		return true, damaged(path, "no format version")
	}
	var file versioned[T]
	if err := json.Unmarshal(data, &file, json.RejectUnknownMembers(true)); err != nil {
		if bad, ok := errors.AsType[*json.SemanticError](err); ok {
			return true, damaged(path, "a bad name or value at "+string(bad.JSONPointer))
		}
		return true, damaged(path, "a bad value")
	}
	*content = file.Content
	return true, nil
}

// save replaces the file in one step. A new file is for its owner only.
func save[T any](path string, content T) error {
	data, err := json.Marshal(versioned[T]{formatVersion, content}, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	data = append(data, '\n')
	if old, _ := os.ReadFile(path); bytes.Equal(old, data) {
		return nil // so a node still starts on a full disk
	}
	if err := replaceFile(path, data); err != nil {
		return fmt.Errorf("saving %s: %w", path, err)
	}
	return nil
}

// replaceFile is atomic.WriteFile with a temporary name of our own. The library
// appends digits, so what a kill leaves would look like a user's identity.json2.
func replaceFile(path string, data []byte) error {
	temporary := filepath.Join(filepath.Dir(path), temporaryFile)
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(temporary)
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return atomic.ReplaceFile(temporary, path)
}
