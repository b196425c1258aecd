//go:build e2e

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"codex-node/e2e/browser"
	"codex-node/e2e/codex"
)

func TestPhoneShowsManyCommandsInLittleRoom(t *testing.T) {
	// With a message for each command, this turn took 22,332 px.
	const commands, maxHeight = 70, 22_332 / 5
	var steps []codex.Step
	var want []string
	for n := range commands {
		steps = append(steps, codex.Shell(fmt.Sprintf("echo step $((%d + 1))", n)))
		want = append(want, fmt.Sprintf("$ echo step $((%d + 1))\n│ step %d", n, n+1))
	}
	d := pairedDesk(t, setup{})
	d.home.Model.Script("Take many steps", append(steps, codex.Answer("All taken."))...)
	thread := d.thread("Take many steps")

	tab := d.browseOnPhone()
	check(t, tab.OpenSidebar())
	d.readInBrowser(tab, thread, "Take many steps", "70 commands", "All taken.", "Done")
	d.screenshot(tab, "commands")
	folded := must(tab.TranscriptHeight())(t)
	check(t, tab.Unfold())
	check(t, inOrder(must(tab.Transcript())(t), want...))
	unfolded := must(tab.TranscriptHeight())(t)
	t.Logf("the turn takes %d px, and %d px unfolded", folded, unfolded)
	if unfolded <= folded || unfolded > maxHeight {
		t.Errorf("want a block that unfolds, to at most %d px", maxHeight)
	}
}

// With CODEX_NODE_SHOTS set, this also makes the README's picture, phone.png.
func TestPhoneSupervisesTheDesk(t *testing.T) {
	const (
		prompt  = "Add the orders table and migrate staging"
		command = "./migrate.sh staging"
		answer  = "Staging now has the orders table."
		reply   = "Thanks. Now write the release note"
	)
	d := newDesk(t, setup{daemon: true, asks: true, flags: []string{"--all-commands"}})
	d.name = "laptop"
	d.pair()
	check(t, os.WriteFile(filepath.Join(d.home.Project, "migrate.sh"), []byte("#!/bin/sh\necho migrated $1\n"), 0o700))
	must(d.home.Record(d.ctx,
		codex.Thread{Name: "Cap the retry delay", Prompts: []string{"first"}},
		codex.Thread{Name: "Write a README", Prompts: []string{"first"}},
	))(t)
	d.home.Model.Script(prompt, codex.Remark("The migration is written. Running it needs the network."),
		codex.Escalate(command), codex.Answer(answer))
	window := must(d.home.OpenWindow(d.ctx))(t)
	t.Cleanup(func() { check(t, window.Close()) })
	check(t, window.Submit(d.ctx, prompt))
	check(t, window.See(d.ctx, command, codex.Justification))
	var thread string
	eventually(t, func() error {
		thread, _, _ = strings.Cut(d.cli("threads", "--waiting"), "\t")
		if thread == "" {
			return errors.New("no thread waits")
		}
		return nil
	})

	tab := d.browseOnPhone()
	check(t, tab.OpenSidebar())
	eventually(t, func() error {
		title, err := tab.RowTitle(thread)
		return errors.Join(err, inOrder(title, "⚠ "))
	})
	d.screenshot(tab, "phone-list")
	d.readInBrowser(tab, thread, prompt, command, "Open in terminal")
	if text := must(tab.Transcript())(t); strings.Count(text, command) != 1 || !strings.Contains(text, codex.Justification) {
		t.Errorf("want the command once, with its reason, in:\n%s", text)
	}
	d.screenshot(tab, "phone-asked")

	check(t, tab.OpenSidebar())
	check(t, tab.OpenTerminal(thread))
	d.see(tab, "migrate.sh staging", "Yes, proceed")
	d.screenshot(tab, "phone-terminal")
	check(t, tab.Type("\r"))
	check(t, window.See(d.ctx, answer))
	d.waitStatus(thread, "idle")

	check(t, tab.Visit(d.gateway.ControlURL()))
	check(t, tab.OpenSidebar())
	d.readInBrowser(tab, thread, "$ "+command, "migrated staging", answer, "Done")
	if title := must(tab.RowTitle(thread))(t); strings.Contains(title, "⚠") {
		t.Errorf("the row still reads %q", title)
	}
	check(t, tab.Send(reply))
	check(t, window.See(d.ctx, "› "+reply, codex.Reply(reply)))
	eventually(t, func() error {
		text, err := tab.Transcript()
		return errors.Join(err, inOrder(text, codex.Reply(reply)))
	})
	d.screenshot(tab, "phone-replied")
	d.joinScreenshots("phone", "phone-list", "phone-asked", "phone-terminal")
}

func (d *desk) browseOnPhone() *browser.Tab {
	d.t.Helper()
	tab := d.browse()
	check(d.t, tab.UsePhone())
	return tab
}

// joinScreenshots saves screenshots of one size side by side, with clear gaps between.
func (d *desk) joinScreenshots(name string, parts ...string) {
	d.t.Helper()
	if shotsDir == "" {
		return
	}
	const gap = 48
	var joined *image.NRGBA
	for i, part := range parts {
		data := must(os.ReadFile(filepath.Join(shotsDir, part+".png")))(d.t)
		shot := must(png.Decode(bytes.NewReader(data)))(d.t)
		step := shot.Bounds().Dx() + gap
		if joined == nil {
			joined = image.NewNRGBA(image.Rect(0, 0, len(parts)*step-gap, shot.Bounds().Dy()))
		}
		draw.Draw(joined, shot.Bounds().Add(image.Pt(i*step, 0)), shot, image.Point{}, draw.Src)
	}
	var encoded bytes.Buffer
	check(d.t, (&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&encoded, joined))
	check(d.t, os.WriteFile(filepath.Join(shotsDir, name+".png"), encoded.Bytes(), 0o644))
}
