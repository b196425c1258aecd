package main

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"codex-node/nodecmd/activity"
	"codex-node/packaging/instance"
	"codex-node/store"
	"codex-node/store/search"
	"codex-node/store/storetest"
)

const (
	smallDiskBytes = 4 << 20
	noSpace        = "no space left on device"
)

// smallDisk is a real file system that a test can fill.
type smallDisk struct {
	h   *nodeHost
	dir string
}

// mountSmallDisk puts a folder, with what it holds, on a disk of its own.
func (h *nodeHost) mountSmallDisk(dir string) smallDisk {
	h.check(os.MkdirAll(dir, 0o700))
	covered, err := os.OpenRoot(dir)
	h.check(err)
	defer covered.Close()
	if err := syscall.Mount("small", dir, "tmpfs", 0, fmt.Sprintf("size=%d,mode=700", smallDiskBytes)); err != nil {
		h.t.Skip("cannot mount a small disk:", err)
	}
	h.t.Cleanup(func() { h.check(syscall.Unmount(dir, syscall.MNT_DETACH)) })
	h.check(os.CopyFS(dir, covered.FS()))
	return smallDisk{h, dir}
}

func (d smallDisk) filler() string { return filepath.Join(d.dir, "filler") }

// fill takes all the room but that many bytes.
func (d smallDisk) fill(spared int64) {
	if err := os.WriteFile(d.filler(), make([]byte, smallDiskBytes+1), 0o600); !errors.Is(err, syscall.ENOSPC) {
		d.h.t.Fatal("the disk did not fill:", err)
	}
	info, err := os.Stat(d.filler())
	d.h.check(err)
	d.h.check(os.Truncate(d.filler(), info.Size()-spared))
}

func (d smallDisk) makeRoom() { d.h.check(os.Remove(d.filler())) }

func TestAFullDiskUnderTheStateFolder(t *testing.T) {
	h := newNodeHost(t)
	disk := h.mountSmallDisk(h.stateDir)
	wantRefusal := func(name string) {
		t.Helper()
		output, err := h.command("codex-node", "run", "--host", h.gateway.Addr(), "--display-name", name).CombinedOutput()
		if err == nil || !strings.Contains(string(output), noSpace) || !strings.Contains(string(output), h.stateDir) {
			t.Fatalf("got %v: %s", err, output)
		}
	}
	disk.fill(0)
	wantRefusal("first")
	if len(h.gateway.Connects()) > 0 {
		t.Error("the node connected with an identity that it could not keep")
	}

	disk.makeRoom()
	kill := h.run("--display-name", "old")
	first := h.connected().Connect
	h.awaitToken()
	kill()

	disk.fill(0)
	wantRefusal("new")
	h.run()
	if c := h.connected().Connect; c.Client.DisplayName != "old" || c.Device.ID != first.Device.ID || c.Auth.DeviceToken == "" {
		t.Errorf("with no room, the node connected as %+v", c)
	}
	h.until("status finds the node", func() bool { return h.command("codex-node", "status").Run() == nil })
}

func TestAFullDiskLeavesNoPartOfAnUpload(t *testing.T) {
	h := newNodeHost(t)
	disk := h.mountSmallDisk(h.stateDir)
	h.run("--all-commands")
	node := h.connected()
	h.awaitToken()
	upload := fmt.Sprintf(`{"name":"a.png","contentBase64":%q}`, base64.StdEncoding.EncodeToString(make([]byte, 1<<20)))
	for _, spared := range []int64{0, 300 << 10} {
		disk.fill(spared)
		_, err := node.Call(h.ctx, "terminal.upload", upload)
		if err == nil || !strings.Contains(err.Error(), noSpace) || strings.Contains(err.Error(), h.stateDir) {
			t.Errorf("with %d bytes of room: %v", spared, err)
		}
		if left, _ := os.ReadDir(instance.UploadDir(h.stateDir)); len(left) > 0 {
			t.Errorf("with %d bytes of room, %v is left", spared, left)
		}
	}
	disk.makeRoom()
	_, err := node.Call(h.ctx, "terminal.upload", upload)
	h.check(err)
}

func TestAFullDiskUnderTheSearchCache(t *testing.T) {
	h := newNodeHost(t)
	cache := filepath.Join(h.home.Dir, ".cache", "codex-node")
	disk := h.mountSmallDisk(cache)
	var ids []string
	wantAllFound := func() {
		t.Helper()
		ids = append(ids, h.home.Add(storetest.Thread{Turns: []storetest.Turn{{Prompt: "Go on", Reply: "a zebra"}}}).ID)
		found := h.output("search", "zebra")
		if strings.Count(found, "\n") != len(ids) || !strings.HasPrefix(found, ids[len(ids)-1]) {
			t.Fatalf("of the threads %q, the search printed %q", ids, found)
		}
	}
	// The first pass has no index yet, and the second has one that is out of date.
	for range 2 {
		before, dir := search.CacheSize(cache, h.home.Dir)
		for _, spared := range []int64{0, 8 << 10} {
			disk.fill(spared)
			wantAllFound()
			if _, err := os.Stat(filepath.Join(dir, "draft")); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("with %d bytes of room, a draft is left: %v", spared, err)
			}
		}
		disk.makeRoom()
		wantAllFound()
		if after, _ := search.CacheSize(cache, h.home.Dir); after <= before {
			t.Errorf("with room again, the index went from %d bytes to %d", before, after)
		}
	}
}

// The search cache is on this disk too, as it is for most people.
func TestAFullDiskUnderCodexsHome(t *testing.T) {
	h := newNodeHost(t)
	running := storetest.Turn{Prompt: "a zebra", Unfinished: true, StartedAt: time.Now()}
	thread := h.home.Add(storetest.Thread{Name: "Named"})
	h.home.AddTurn(thread.ID, running)
	h.home.Close()
	disk := h.mountSmallDisk(h.home.Dir)
	h.home.Hold(thread.ID)
	h.check(os.Chtimes(filepath.Join(h.home.Dir, store.LocksDir, thread.ID+".lock"), time.Time{}, time.Now().Add(-time.Hour)))
	ask := func(question string) {
		h.addCall(thread.Path, question, "request_user_input", fmt.Sprintf(`{"questions":[{"id":"a","question":%q}]}`, question))
	}
	ask("Which one?")
	disk.fill(0)

	h.run()
	node, watch := h.connected(), h.watch()
	if event := watch.want(activity.Waiting); event.Title != "Named" || event.Text != "Which one?" {
		t.Errorf("watch printed %+v", event)
	}
	list, err := node.Call(h.ctx, listCommand, "")
	h.check(err)
	for _, answer := range []string{string(list), h.output("threads"), h.output("search", "zebra")} {
		if !strings.Contains(answer, thread.ID) || !strings.Contains(answer, "Named") {
			t.Errorf("the thread is not in %q", answer)
		}
	}
	if transcript := h.output("show", thread.ID); !strings.Contains(transcript, "a zebra") {
		t.Errorf("show printed %q", transcript)
	}

	// With room again, Codex can write, and the very next answer has what it wrote.
	disk.makeRoom()
	storetest.Exec(t, filepath.Join(h.home.Dir, "state_5.sqlite"), `UPDATE threads SET name = 'Renamed'`)
	list, err = node.Call(h.ctx, listCommand, "")
	if err != nil || !strings.Contains(string(list), "Renamed") {
		t.Errorf("got %s, %v", list, err)
	}
}
