package server

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

func TestTheCertificateIsMadeOnce(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	var made [8][]byte
	var starts sync.WaitGroup
	for i := range made {
		starts.Go(func() {
			if certificate, err := LoadCertificate(dir); err == nil {
				made[i] = certificate.Certificate[0]
			}
		})
	}
	starts.Wait()
	for _, certificate := range made {
		if certificate == nil || !bytes.Equal(certificate, made[0]) {
			t.Fatal("relays that started together do not all have the same certificate")
		}
	}
	entries, _ := os.ReadDir(dir)
	info, err := os.Stat(filepath.Join(dir, CertificateFile))
	if err != nil {
		t.Fatal(err)
	}
	private := runtime.GOOS == "windows" || info.Mode().Perm() == 0o600
	if len(entries) != 1 || !private {
		t.Errorf("the folder holds %v; the mode is %v", entries, info.Mode())
	}
}

func TestASavedCertificateIsReadOrReported(t *testing.T) {
	text, err := newCertificate()
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		text   []byte
		usable bool
	}{
		"through a Windows editor": {append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...), true},
		"empty":                    {nil, false},
		"cut short":                {text[:len(text)-40], false},
		"a later format":           {bytes.Replace(text, []byte("format 1"), []byte("format 2"), 1), false},
	} {
		path := filepath.Join(t.TempDir(), CertificateFile)
		if err := os.WriteFile(path, test.text, 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := LoadCertificate(filepath.Dir(path))
		if after, _ := os.ReadFile(path); (err == nil) != test.usable || !bytes.Equal(after, test.text) {
			t.Errorf("%s: got %v, or the file was replaced", name, err)
		}
	}
}
