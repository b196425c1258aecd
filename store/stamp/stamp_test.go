package stamp

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "file")
		write := func(text string, at time.Time) Stamp {
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			if err := os.Chtimes(path, at, at); err != nil {
				t.Fatal(err)
			}
			return Of(path)
		}
		now := time.Now() // a whole second
		old := now.Add(-time.Hour)
		for _, test := range []struct {
			name          string
			before, after Stamp
			holds         bool
		}{
			{"still missing", Of(path), Of(path), true},
			{"never looked", Stamp{}, Of(path), false},
			{"created", Of(path), write("a", old), false},
			{"unchanged", write("a", old), Of(path), true},
			{"grown", write("a", old), write("ab", old), false},
			{"touched", write("a", old), write("a", old.Add(time.Millisecond)), false},
			{"changed within a tick", write("a", now.Add(-time.Millisecond)), write("b", now.Add(-time.Millisecond)), false},
			{"changed within a coarse tick", write("a", now.Add(-time.Second)), write("b", now.Add(-time.Second)), false},
			{"dated in the future", write("a", now.Add(time.Hour)), Of(path), true},
		} {
			if holds := test.before.Holds(test.after); holds != test.holds {
				t.Errorf("%s: Holds is %v", test.name, holds)
			}
		}
	})
}
