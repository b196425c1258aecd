package live

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestParseLocks(t *testing.T) {
	got := parseLocks(`1: FLOCK  ADVISORY  WRITE 41 fe:10:1234 0 EOF
1: -> FLOCK  ADVISORY  WRITE 42 fe:10:1234 0 EOF
2: FLOCK  ADVISORY  READ 43 fe:10:55 0 EOF
3: POSIX  ADVISORY  WRITE 44 fe:10:66 0 EOF
4: FLOCK  ADVISORY  WRITE 45 <none>:0 0 EOF
5: FLOCK`)
	if want := (map[uint64][]flock{1234: {{41, unix.Mkdev(0xfe, 0x10)}}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLockOnAnotherDeviceCountsOnlyIfItsHolderHasTheFile(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "id.lock"))
	if err != nil {
		t.Fatal(err)
	}
	info, err := file.Stat()
	if err != nil {
		t.Fatal(err)
	}
	stat := info.Sys().(*syscall.Stat_t)
	table := lockTable{proc: Proc(), byInode: map[uint64][]flock{stat.Ino: {{os.Getpid(), stat.Dev + 1}}}}
	_, whileOpen := table.holder(file.Name(), info)
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	if _, once := table.holder(file.Name(), info); !whileOpen || once {
		t.Errorf("held is %v while open and %v once closed", whileOpen, once)
	}
}

func TestLocksAreSeenWhileOthersComeAndGo(t *testing.T) {
	dir, others := t.TempDir(), t.TempDir()
	const held = 150 // several pages of /proc/locks
	lock := func(path string, how int) *os.File {
		file, err := os.Create(path)
		if err != nil || unix.Flock(int(file.Fd()), how) != nil {
			t.Error("cannot lock", path, err)
		}
		return file
	}
	for i := range held {
		defer lock(filepath.Join(dir, strconv.Itoa(i)+lockSuffix), unix.LOCK_EX).Close()
	}
	ctx, stop := context.WithCancel(t.Context())
	var churn sync.WaitGroup
	defer churn.Wait()
	defer stop()
	churn.Go(func() {
		for ctx.Err() == nil {
			_ = lock(filepath.Join(others, "other"), unix.LOCK_SH).Close()
		}
	})
	for range 20 {
		if seen := len(OpenLocks(Proc(), dir).All()); seen != held {
			t.Fatalf("saw %d locks of %d", seen, held)
		}
	}
}
