package upload

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/nodecmd/request"
)

type reply struct {
	Path string `json:"path"`
	Size int    `json:"size"`
}

func paramsFor(name string, content []byte) []byte {
	return fmt.Appendf(nil, `{"name":%q,"contentBase64":"%s"}`, name, base64.StdEncoding.EncodeToString(content))
}

func newStaging(tb testing.TB) *Staging {
	return New(filepath.Join(tb.TempDir(), "uploads"))
}

func save(tb testing.TB, s *Staging, params []byte) (r reply) {
	tb.Helper()
	payload, err := s.Save(tb.Context(), params)
	if err == nil {
		err = json.Unmarshal(payload, &r, json.RejectUnknownMembers(true))
	}
	if err != nil {
		tb.Fatal(err)
	}
	return r
}

func wantRefusal(t *testing.T, s *Staging, params []byte, code, words string) {
	t.Helper()
	_, err := s.Save(t.Context(), params)
	refusal, ok := errors.AsType[*request.Error](err)
	if !ok || refusal.Code != code || !strings.Contains(refusal.Message, words) || strings.Contains(refusal.Message, s.dir) {
		t.Errorf("%.80s: got %v, want %s with %q and no path", params, err, code, words)
	}
}

func staged(s *Staging) int {
	folders, _ := os.ReadDir(s.dir)
	return len(folders)
}

func date(t *testing.T, r reply, when time.Time) {
	t.Helper()
	if err := os.Chtimes(filepath.Dir(r.Path), when, when); err != nil {
		t.Fatal(err)
	}
}

func TestSavesEachFilePrivatelyAndExactly(t *testing.T) {
	s := newStaging(t)
	sizes := []int{0, 1, 2, 3, chunkBytes/4*3 - 1, chunkBytes / 4 * 3, chunkBytes/4*3 + 1}
	for _, size := range sizes {
		content := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		r := save(t, s, paramsFor("../a b.png", content))
		if got, err := os.ReadFile(r.Path); err != nil || !bytes.Equal(got, content) || r.Size != size {
			t.Errorf("%d bytes came back as %d, reported as %d: %v", size, len(got), r.Size, err)
		}
		folder := filepath.Dir(r.Path)
		if filepath.Base(r.Path) != "a b.png" || filepath.Dir(folder) != s.dir {
			t.Errorf("saved as %s", r.Path)
		}
		for path, want := range map[string]os.FileMode{r.Path: 0o600, folder: 0o700, s.dir: 0o700} {
			if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != want {
				t.Errorf("%s does not have mode %o: %v", path, want, err)
			}
		}
	}
	if staged(s) != len(sizes) {
		t.Errorf("%d uploads of one name left %d folders", len(sizes), staged(s))
	}
}

func TestParamsInAnyOrderAndSpelling(t *testing.T) {
	name := strings.Repeat("😀", maxNameCharacters)
	r := save(t, newStaging(t), []byte(`{ "contentBase64" : "\/\/8\u003d", "agentId":"main", "name":"`+name+`" }`))
	if got, _ := os.ReadFile(r.Path); string(got) != "\xff\xff" {
		t.Errorf("saved %q", got)
	}
}

func TestBadParamsLeaveNothing(t *testing.T) {
	s := newStaging(t)
	content := func(value string) string { return `{"name":"a","contentBase64":` + value + `}` }
	paddedChunk := strings.Repeat("A", chunkBytes-2) + "=="
	for params, words := range map[string]string{
		``:                               "name",
		`[]`:                             "object",
		`{"contentBase64":""}`:           "name",
		`{"name":7,"contentBase64":""}`:  "name",
		`{"name":"a"}`:                   "contentBase64 is required",
		`{"name":"a","contentBase64":"A`: "object",
		`{"name":"` + strings.Repeat("a", 256) + `","contentBase64":""}`: "name",
		content(`7`):                         "contentBase64 must be a string",
		content(`"","contentBase64":"AA=="`): "object",
		content(`"","mode":511`):             "mode",
		content(`"AA"`):                      "base64",
		content(`"AB=="`):                    "base64",
		content(`"AA=A"`):                    "base64",
		content(`"===="`):                    "base64",
		content(`"AAAA\q"`):                  "base64",
		content(`"-_-_"`):                    "base64",
		content(`"AAAA\r\n\r\n"`):            "base64",
		content(`"` + paddedChunk + `AAAA"`): "base64",
		content(`"` + strings.Repeat("A", chunkBytes) + `AA!A"`): "base64",
	} {
		wantRefusal(t, s, []byte(params), request.CodeInvalid, words)
	}
	if staged(s) != 0 {
		t.Errorf("%d folders are left", staged(s))
	}
}

func TestLargestFileIsNotCopiedInMemory(t *testing.T) {
	s := newStaging(t)
	params := paramsFor("big", make([]byte, maxFileBytes))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r := save(t, s, params)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; r.Size != maxFileBytes || allocated > 1<<20 {
		t.Errorf("saving %d bytes allocated %d", r.Size, allocated)
	}
	wantRefusal(t, s, paramsFor("big", make([]byte, maxFileBytes+1)), request.CodeInvalid, "16 MiB")
}

func TestFileQuotaHoldsAcrossRequestsAndRestarts(t *testing.T) {
	s := newStaging(t)
	params := paramsFor("a", []byte("x"))
	first := save(t, s, params)
	var accepted atomic.Int32
	var uploads sync.WaitGroup
	for range maxFiles + 10 {
		uploads.Go(func() {
			if _, err := s.Save(t.Context(), params); err == nil {
				accepted.Add(1)
			}
		})
	}
	uploads.Wait()
	if accepted.Load() != maxFiles-1 || staged(s) != maxFiles {
		t.Errorf("%d more accepted, %d staged", accepted.Load(), staged(s))
	}
	wantRefusal(t, New(s.dir), params, request.CodeUnavailable, "64 uploads")

	if err := os.Remove(first.Path); err != nil {
		t.Fatal(err)
	}
	second := save(t, s, params)
	date(t, second, time.Now().Add(-lifetime))
	save(t, s, params)
	wantRefusal(t, s, params, request.CodeUnavailable, "64 uploads")
}

func TestByteQuota(t *testing.T) {
	s := newStaging(t)
	if err := os.Truncate(save(t, s, paramsFor("a", nil)).Path, maxTotalBytes-2); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, s, paramsFor("b", []byte("xyz")), request.CodeUnavailable, "256 MiB")
	save(t, s, paramsFor("b", []byte("xy")))
}

func TestUnusableFolder(t *testing.T) {
	s := newStaging(t)
	if err := os.WriteFile(s.dir, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, s, paramsFor("a", nil), request.CodeUnavailable, "the node cannot")
}

func TestCancelledUploadLeavesNothing(t *testing.T) {
	s := newStaging(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Save(ctx, paramsFor("a", []byte("x"))); !errors.Is(err, context.Canceled) || staged(s) != 0 {
		t.Errorf("got %v and %d folders", err, staged(s))
	}
}

func TestFilesExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The disk keeps real time, so the bubble's clock must catch up with it.
		s := newStaging(t)
		info, err := os.Stat(filepath.Dir(s.dir))
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Until(info.ModTime()))
		exists := func(path string) bool {
			synctest.Wait()
			_, err := os.Stat(path)
			return err == nil
		}

		old, misdated := save(t, s, paramsFor("old", nil)), save(t, s, paramsFor("misdated", nil))
		date(t, old, time.Now().Add(-lifetime))
		date(t, misdated, time.Now().AddDate(1, 0, 0))
		foreign := filepath.Join(s.dir, "mine")
		if err := os.Mkdir(foreign, 0o700); err != nil {
			t.Fatal(err)
		}
		s = New(s.dir)
		go s.Run(t.Context())
		if exists(old.Path) || exists(misdated.Path) {
			t.Error("a file from before the start is still there")
		}

		fresh := save(t, s, paramsFor("fresh", nil))
		date(t, fresh, time.Now())
		if time.Sleep(lifetime - time.Second); !exists(fresh.Path) {
			t.Error("deleted early")
		}
		if time.Sleep(2 * time.Second); exists(filepath.Dir(fresh.Path)) {
			t.Error("not deleted after its lifetime")
		}
		if !exists(foreign) {
			t.Error("deleted a folder that is not an upload")
		}
	})
}

func BenchmarkSaveLargest(b *testing.B) {
	s := newStaging(b)
	params := paramsFor("big", make([]byte, maxFileBytes))
	b.SetBytes(maxFileBytes)
	b.ReportAllocs()
	for b.Loop() {
		if err := os.Remove(save(b, s, params).Path); err != nil {
			b.Fatal(err)
		}
	}
}
