// Command bench measures codex-node beside OpenClaw's stock node, and then alone
// on inputs of ten times the size. It checks every answer that it times, and
// prints Markdown. Run it in a checkout, on Linux:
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

	"codex-node/e2e/bench/large"
	"codex-node/e2e/node"
	"codex-node/e2e/openclaw"
	"codex-node/e2e/peers"
	"codex-node/e2e/proc"
)

const usage = `usage: go run ./e2e/bench [flags]

The first run installs OpenClaw and Codex, and makes Codex homes of 1 GB (and
9 GB more for "tenfold") in the user's cache folder. CODEX_NODE_BINARY names a
program to measure in place of this checkout.

`

// releaseFlags are those in packaging/goreleaser.yaml.
const releaseFlags = "-trimpath -tags=nethttpomithttp2 -ldflags=-s"

var sectionNames = []string{"catalog", "terminal", "idle", "gateway", "verbs", "tenfold"}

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
}

func main() {
	b := new(bench)
	only := flag.String("only", strings.Join(sectionNames, ","), "the `sections` to run")
	flag.BoolVar(&b.oursOnly, "ours", false, "leave out the stock node")
	flag.IntVar(&b.rounds, "rounds", 5, "how often each node is started and measured")
	flag.StringVar(&b.cases, "case", "", "run only the tenfold cases whose name has this `text`")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	flag.Parse()
	b.sections = strings.Split(*only, ",")
	if flag.NArg() > 0 || b.rounds < 1 || slices.ContainsFunc(b.sections, func(name string) bool { return !slices.Contains(sectionNames, name) }) {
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
	return node.DownloadModules(ctx)
}

func (b *bench) wants(sections ...string) bool {
	return slices.ContainsFunc(sections, func(name string) bool { return slices.Contains(b.sections, name) })
}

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
	for _, part := range []struct {
		wanted bool
		run    func(context.Context, *large.Home) error
	}{
		{b.wants("catalog", "terminal", "idle"), b.againstStandIn},
		{b.wants("gateway"), b.throughGateway},
		{b.wants("verbs"), b.verbs},
		{b.wants("tenfold"), b.tenfold},
	} {
		if part.wanted {
			if err := part.run(ctx, home); err != nil {
				return err
			}
		}
	}
	return nil
}

func announce(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
