package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/e2e/bench/large"
	"codex-node/e2e/codex"
	"codex-node/e2e/node"
)

// The goals of a search.
const (
	timesRipgrep      = 5
	timesCodex        = 10
	worstOfRipgrep    = 2
	firstOfRipgrep    = 100
	indexPercent      = 4
	searchResults     = 20
	searchMemoryPoll  = 2 * time.Millisecond
	codexSearchRounds = 3
)

// A searcher runs the search verb on one home, with a cache folder of its own.
type searcher struct {
	*node.Node
	// copies is how often the home has each of the Natural home's threads.
	copies int
}

// A processCost is what one process took.
type processCost struct {
	wall, cpu time.Duration
	peak      float64 // MiB
}

// search measures the search verb beside the ripgrep that Codex ships, and Codex's own search.
func (b *bench) search(ctx context.Context, _ *large.Home) error {
	home, searches, err := b.naturalHome(ctx)
	if err != nil {
		return err
	}
	_, computer, err := b.ours(home)
	if err != nil {
		return err
	}
	ours := searcher{computer, 1}
	if _, err := b.ripgrep(ctx, home, searches[0]); err != nil { // fills the page cache
		return err
	}
	first, err := ours.run(ctx, searches[0], true)
	if err != nil {
		return err
	}
	server, err := computer.Home.AppServer(ctx)
	if err != nil {
		return err
	}
	defer server.Close()

	printHeading("Search, as whole processes", "Kind", "Terms", "Threads", "`rg -liF`", "`thread/search`", "codex-node", "Its CPU", "Ratio to `rg`")
	judgedRipgrep, judgedCodex, judgedOurs, scanning := new(measure), new(measure), new(measure), new(measure)
	figures, worst := samples{}, 0.0
	for _, search := range searches {
		ripgrep, theirs, wall, cpu := new(measure), new(measure), new(measure), new(measure)
		for range 2 * b.rounds { // side by side, so that a busy moment slows both
			took, ripgrepErr := b.ripgrep(ctx, home, search)
			cost, err := ours.run(ctx, search, false)
			if err := errors.Join(ripgrepErr, err); err != nil {
				return err
			}
			figures.add(ripgrep, took.Seconds())
			figures.add(wall, cost.wall.Seconds())
			figures.add(cpu, cost.cpu.Seconds())
		}
		codexTime := ""
		if slices.Contains([]string{large.Rare, large.Common, large.Absent}, search.Kind) {
			err := figures.repeat(theirs, min(b.rounds, codexSearchRounds), timed(func(int) error { return codexSearch(server, search) }))
			if err != nil {
				return err
			}
			codexTime = seconds(figures.median(theirs))
			figures.add(judgedRipgrep, figures.median(ripgrep))
			figures.add(judgedCodex, figures.median(theirs))
			figures.add(judgedOurs, figures.median(wall))
		}
		if search.Kind == large.Absent {
			figures.add(scanning, figures.median(ripgrep))
		}
		worst = max(worst, figures.median(wall)/figures.median(ripgrep))
		printRow(search.Kind, "`"+strings.Join(search.Terms, "` `")+"`", fmt.Sprint(len(search.InTitle)+len(search.Elsewhere)),
			seconds(figures.median(ripgrep)), codexTime, seconds(figures.median(wall)), seconds(figures.median(cpu)),
			rounded(figures.median(ripgrep)/figures.median(wall))+"x")
	}

	homeSize, indexSize := folderSize(filepath.Join(home.Dir, "sessions")), ours.indexSize()
	overRipgrep := figures.median(judgedRipgrep) / figures.median(judgedOurs)
	overCodex := figures.median(judgedCodex) / figures.median(judgedOurs)
	firstRatio, share := first.wall.Seconds()/figures.median(scanning), 100*indexSize/homeSize
	printHeading(fmt.Sprintf("Search goals, on %d listed threads in %s", len(home.Listed), mebibytes(homeSize)), "Measure", "Figure", "Goal", "Result")
	printRow("Faster than `rg`, at the median of rare, common and absent terms", rounded(overRipgrep)+"x", fmt.Sprint(timesRipgrep, "x"), verdict(overRipgrep >= timesRipgrep))
	printRow("Faster than `thread/search`, likewise", rounded(overCodex)+"x", fmt.Sprint(timesCodex, "x"), verdict(overCodex >= timesCodex))
	printRow("Worst term, in times of `rg`", rounded(worst), fmt.Sprint(worstOfRipgrep), verdict(worst <= worstOfRipgrep))
	printRow(fmt.Sprintf("First search (%s, CPU %s), in times of `rg`", seconds(first.wall.Seconds()), seconds(first.cpu.Seconds())),
		rounded(firstRatio), fmt.Sprint(firstOfRipgrep), verdict(firstRatio <= firstOfRipgrep))
	printRow("Index ("+mebibytes(indexSize)+"), as a share of the rollouts", rounded(share)+"%", fmt.Sprint(indexPercent, "%"), verdict(share < indexPercent))
	printRow("Peak memory of the first search", mebibytes(first.peak), mebibytes(memoryLimit), verdict(first.peak < memoryLimit))
	return nil
}

// searchTenfold measures the search verb alone, on ten times as many threads.
func (b *bench) searchTenfold(ctx context.Context, _ *large.Home) (err error) {
	natural, searches, err := b.naturalHome(ctx)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(b.cache.Dir, "tenfold")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	home, err := large.Tenfold(natural, dir)
	if err != nil {
		return err
	}
	_, computer, err := b.ours(home)
	if err != nil {
		return err
	}
	ours := searcher{computer, 10}
	first, err := ours.run(ctx, searches[0], true)
	if err != nil {
		return err
	}
	later, figures, peak := new(measure), samples{}, 0.0
	for _, search := range searches {
		cost, err := ours.run(ctx, search, true)
		if err != nil {
			return err
		}
		figures.add(later, cost.wall.Seconds())
		peak = max(peak, cost.peak)
	}
	printHeading(fmt.Sprintf("Search at ten times the size (index of %s; goal: memory under %d MiB)", mebibytes(ours.indexSize()), memoryLimit), "Search", "Time", "Peak memory", "Result")
	printRow("The first", seconds(first.wall.Seconds()), mebibytes(first.peak), verdict(first.peak < memoryLimit))
	printRow("Later ones", seconds(figures.median(later)), mebibytes(peak), verdict(peak < memoryLimit))
	return nil
}

func (b *bench) naturalHome(ctx context.Context) (*large.Home, []large.Search, error) {
	home, err := large.Natural.Open(ctx, b.cache, b.codex)
	if err != nil {
		return nil, nil, err
	}
	searches, err := home.Searches()
	return home, searches, err
}

// run searches once, and checks the answer.
func (s searcher) run(ctx context.Context, search large.Search, watchPeak bool) (processCost, error) {
	printed, cost, err := runSearch(s.Command(ctx, append([]string{"search", "--json"}, search.Terms...)...), watchPeak)
	var results []struct {
		ThreadID string `json:"threadId"`
	}
	if err := errors.Join(err, json.Unmarshal(printed, &results)); err != nil {
		return cost, err
	}
	// The copies of a thread differ in the start of their ids.
	sameThread := func(a, b string) bool { return a[4:] == b[4:] }
	want := slices.Concat(search.InTitle, search.Elsewhere)
	if len(results) != min(s.copies*len(want), searchResults) {
		return cost, fmt.Errorf("%q found %d threads, but is in %d", search.Terms, len(results), s.copies*len(want))
	}
	for i, result := range results {
		allowed := want // the home does not say where several terms are together
		if len(search.Terms) == 1 {
			allowed = want[i/s.copies:][:1]
		}
		if !slices.ContainsFunc(allowed, func(id string) bool { return sameThread(id, result.ThreadID) }) {
			return cost, fmt.Errorf("%q wrongly found %s in place %d", search.Terms, result.ThreadID, i+1)
		}
	}
	return cost, nil
}

func (s searcher) indexSize() float64 { return folderSize(filepath.Join(s.Home.UserDir, ".cache")) }

func (b *bench) ripgrep(ctx context.Context, home *large.Home, search large.Search) (time.Duration, error) {
	program := filepath.Join(filepath.Dir(b.codex.Binary), "..", "codex-path", "rg")
	printed, cost, err := runSearch(exec.CommandContext(ctx, program, "-liF", "--no-ignore", search.Terms[0], filepath.Join(home.Dir, "sessions")), false)
	for _, id := range search.Uncompressed {
		if !bytes.Contains(printed, []byte(id)) {
			return 0, errors.Join(err, fmt.Errorf("rg did not find %q in %s", search.Terms[0], id))
		}
	}
	return cost.wall, err
}

func codexSearch(server *codex.AppServer, search large.Search) error {
	var answer struct {
		Data []struct {
			Thread struct {
				ID string `json:"id"`
			} `json:"thread"`
		} `json:"data"`
	}
	if err := server.Call("thread/search", codex.Params{"searchTerm": search.Terms[0], "limit": searchResults}, &answer); err != nil {
		return err
	}
	if len(answer.Data) != min(len(search.InMessages), searchResults) {
		return fmt.Errorf("thread/search found %q in %d threads, of %d", search.Terms[0], len(answer.Data), len(search.InMessages))
	}
	for _, found := range answer.Data {
		if !slices.Contains(search.InMessages, found.Thread.ID) {
			return fmt.Errorf("thread/search wrongly found %q in %s", search.Terms[0], found.Thread.ID)
		}
	}
	return nil
}

// runSearch runs a program for which the exit status 1, in silence, means that nothing was
// found. The peak that Linux reports at a child's exit includes its parent's, so it is polled.
func runSearch(cmd *exec.Cmd, watchPeak bool) (printed []byte, cost processCost, err error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, cost, err
	}
	for watchPeak {
		peak := ownPeak(cmd.Process.Pid)
		cost.peak, watchPeak = max(cost.peak, peak), peak > 0
		time.Sleep(searchMemoryPoll + time.Since(start)/1000)
	}
	err = cmd.Wait()
	cost.wall, cost.cpu = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
	if stderr.Len() > 0 || cmd.ProcessState.ExitCode()&^1 != 0 {
		return nil, cost, errors.Join(err, fmt.Errorf("%v: %s", cmd.Args, &stderr))
	}
	return stdout.Bytes(), cost, nil
}

// folderSize is in MiB.
func folderSize(dir string) (size float64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error { // what is missing takes no room
		if err == nil && !info.IsDir() {
			size += float64(info.Size()) / (1 << 20)
		}
		return nil
	})
	return size
}
