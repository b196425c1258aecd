// Command bench measures codex-node beside OpenClaw's stock node, at rest and while
// Codex works, and alone on inputs of ten times the size. It checks every answer that
// it times, and prints Markdown. Run it in a checkout, on Linux:
//
//	go run ./e2e/bench
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"codex-node/e2e/bench/large"
	"codex-node/e2e/node"
	"codex-node/e2e/openclaw"
	"codex-node/e2e/peers"
	"codex-node/e2e/proc"
)

const usage = `usage: go run ./e2e/bench [flags]

The first run installs OpenClaw and Codex, and makes Codex homes of 1 GB (and
13 GB more for "tenfold", 2 GB for "search") in the user's cache folder.
CODEX_NODE_BINARY names a program to measure in place of this checkout.

`

// releaseFlags are those in packaging/goreleaser.yaml.
const releaseFlags = "-trimpath -tags=nethttpomithttp2 -ldflags=-s"

// A section prints one or more tables. One that is slow runs only if -only names it.
type section struct {
	name string
	run  func(*bench, context.Context, *large.Home) error
	slow bool
}

var (
	// whileWorking are the sections that run on a [machine].
	whileWorking = []section{
		{name: "working", run: (*bench).working},
		{name: "gateway", run: (*bench).throughGateway},
		{name: "verbs", run: (*bench).verbs},
	}
	atRest = []section{
		{name: "rest", run: (*bench).resting},
		{name: "events", run: (*bench).events},
		{name: "search", run: (*bench).search, slow: true},
		{name: "search-tenfold", run: (*bench).searchTenfold, slow: true},
		{name: "tenfold", run: (*bench).tenfold, slow: true},
	}
)

func sectionNames() (usual, slow []string) {
	for _, s := range slices.Concat(whileWorking, atRest) {
		if s.slow {
			slow = append(slow, s.name)
		} else {
			usual = append(usual, s.name)
		}
	}
	return usual, slow
}

// A bench is one run of this command.
type bench struct {
	sections []string
	oursOnly bool
	rounds   int
	cases    string

	cache    *peers.Cache
	openclaw *openclaw.Install
	codex    peers.Codex
	dir      string
	binary   node.Binary
	machine  *machine // nil while the home is at rest
}

func main() {
	b := new(bench)
	usual, slow := sectionNames()
	only := flag.String("only", strings.Join(usual, ","), "the `sections` to run; the slow ones are "+strings.Join(slow, ","))
	flag.BoolVar(&b.oursOnly, "ours", false, "leave out the stock node")
	flag.IntVar(&b.rounds, "rounds", 3, "how often each node is started and measured")
	flag.StringVar(&b.cases, "case", "", "run only the tenfold cases whose name has this `text`")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	flag.Parse()
	b.sections = strings.Split(*only, ",")
	unknown := func(name string) bool { return !slices.Contains(usual, name) && !slices.Contains(slow, name) }
	if flag.NArg() > 0 || b.rounds < 1 || slices.ContainsFunc(b.sections, unknown) {
		flag.Usage()
		os.Exit(2)
	}
	status, err := proc.Isolate(b.install, func() int {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		defer stop()
		if err := b.run(ctx); err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
			return 1
		}
		return 0
	})
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
	}
	os.Exit(status)
}

// install runs twice: with the network, and then without, to find what the first run left.
func (b *bench) install() (err error) {
	ctx := context.Background()
	b.cache, err = peers.Open(ctx, os.Stderr)
	if err != nil {
		return err
	}
	b.openclaw, err = openclaw.Download(ctx, b.cache, peers.GatewayVersion)
	if err != nil {
		return err
	}
	b.codex, err = b.cache.Codex(ctx, peers.CodexVersion)
	if err != nil {
		return err
	}
	for _, version := range large.OlderCodexes {
		if _, err := b.cache.Codex(ctx, version); err != nil {
			return err
		}
	}
	return node.DownloadModules(ctx)
}

func (b *bench) wants(s section) bool { return slices.Contains(b.sections, s.name) }

func (b *bench) run(ctx context.Context) (err error) {
	if err := b.install(); err != nil {
		return err
	}
	b.dir, err = os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()

	announce("Building codex-node as a release is built")
	if err := errors.Join(os.Setenv("CGO_ENABLED", "0"), os.Setenv("GOFLAGS", releaseFlags), writeTerminalProgram(b.dir)); err != nil {
		return err
	}
	b.binary, err = node.Build(ctx, b.dir)
	if err != nil {
		return err
	}
	home, err := large.Usual.Open(ctx, b.cache, b.codex)
	if err != nil {
		return err
	}
	fmt.Println(describeMachine())
	if err := b.runSections(ctx, home, atRest); err != nil {
		return err
	}
	if !slices.ContainsFunc(whileWorking, b.wants) {
		return nil
	}
	announce("Setting Codex to work")
	b.machine, err = b.startMachine(ctx, home)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.machine.stop()) }()
	return b.runSections(ctx, b.machine.home, whileWorking)
}

func (b *bench) runSections(ctx context.Context, home *large.Home, sections []section) error {
	for _, s := range sections {
		if !b.wants(s) {
			continue
		}
		start := time.Now()
		if err := s.run(b, ctx, home); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		announce("The section %q took %v", s.name, time.Since(start).Round(time.Second))
	}
	return nil
}

func announce(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
