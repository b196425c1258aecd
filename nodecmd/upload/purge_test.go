package upload

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyUploadsAreDeleted(t *testing.T) {
	s := newStaging(t)
	upload := save(t, s, paramsFor("a", nil))
	folder, file := filepath.Join(s.dir, "v1-drafts"), filepath.Join(s.dir, "v1-2")
	if err := errors.Join(os.Mkdir(folder, 0o700), os.WriteFile(file, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	_, err := s.expire() // which deletes an upload's folder once it is empty
	if err := errors.Join(err, Purge(s.dir), Purge(file)); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{upload.Path: false, folder: true, file: true} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: %v", path, err)
		}
	}
}
