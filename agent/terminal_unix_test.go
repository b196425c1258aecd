//go:build unix

package agent_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"codex-node/agent"
	"codex-node/agent/config"
	"codex-node/agent/gatewaytest"
	"codex-node/store/storetest"
)

// echoer names its process, then repeats each line.
const echoer = `stty -echo; echo "pid=$$."; while read line; do echo "got $line"; done`

func (d *desk) resumeParams() string {
	return `{"threadId":"` + d.thread.ID + `","cols":100,"rows":30}`
}

func (d *desk) shows(terminal *gatewaytest.Invoke, text string) []byte {
	d.t.Helper()
	seen, err := terminal.Shows(d.ctx, text)
	if err != nil {
		d.t.Fatalf("no %q in %q: %v", text, seen.Output, err)
	}
	return seen.Output
}

// openEchoer returns the terminal and its process.
func (d *desk) openEchoer(node *gatewaytest.Node) (*gatewaytest.Invoke, string) {
	d.t.Helper()
	terminal := node.Start(resumeCommand, d.resumeParams())
	return terminal, string(regexp.MustCompile(`pid=\d+`).Find(d.shows(terminal, ".\r\n")))
}

func (d *desk) hasNoTerminal() {
	d.t.Helper()
	d.until("the terminal's end", func(s agent.Status) bool { return len(s.Terminals) == 0 })
}

func (d *desk) hasDetachedTerminal() {
	d.t.Helper()
	d.until("a detached terminal", func(s agent.Status) bool { return len(s.Terminals) == 1 && s.Terminals[0].Viewer == "" })
}

func (d *desk) startTurn() {
	d.home.Hold(d.thread.ID)
	d.home.AddTurn(d.thread.ID, storetest.Turn{Prompt: "work", Unfinished: true})
}

func TestInputRightBehindTheRequestIsKept(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{}, `read line; echo "$line at $(stty size) for $1"; exit 3`)
	terminal := d.paired().Start(resumeCommand, d.resumeParams())
	terminal.Resize(120, 40)
	terminal.Resize(0, 9999)
	terminal.Input("héllo\r")
	d.shows(terminal, "héllo at 40 120 for "+d.thread.ID)
	if result, err := terminal.Result(d.ctx); string(result) != `{"exitCode":3}` {
		t.Errorf("got %s, %v", result, err)
	}
	d.logs(`(?s)terminal started" thread=\S+ viewer=gateway.*attached.*ended`)
	if log := d.log.String(); strings.Contains(log, "llo") {
		t.Errorf("the log:\n%s", log)
	}
}

func TestOutputStaysAtMost32ChunksAheadAndArrivesExact(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{}, `stty -opost; cat text; kill -9 $$`)
	var text bytes.Buffer
	for random := rand.New(rand.NewPCG(3, 4)); text.Len() < 2<<20; {
		text.WriteRune([]rune("a\"\\é世🚀\n\x1b\x00")[random.IntN(9)])
	}
	d.check(os.WriteFile(d.thread.Cwd+"/text", text.Bytes(), 0o600))
	node := d.paired()
	terminal := node.StartHolding(resumeCommand, d.resumeParams())
	_, err := terminal.Until(d.ctx, func(p gatewaytest.Progress) bool { return p.Chunks >= 32 })
	d.check(err)
	terminal.Acknowledge(1) // all but the oldest, which frees nothing
	d.wantList(node)
	if seen, _ := terminal.Until(d.ctx, func(gatewaytest.Progress) bool { return true }); seen.Chunks != 32 {
		t.Fatalf("%d chunks were in flight", seen.Chunks)
	}
	terminal.Acknowledge(0)
	seen, err := terminal.Until(d.ctx, func(p gatewaytest.Progress) bool { return p.Done })
	if err != nil || !bytes.Equal(seen.Output, text.Bytes()) || string(seen.Payload) != `{"exitCode":0,"signal":9}` {
		t.Errorf("%d bytes of %d, then %s, %v", len(seen.Output), text.Len(), seen.Payload, err)
	}
}

func TestRetryableRefusalsLoseNothing(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{RefuseEvery: 4}, `stty -opost; seq 50000`)
	node := d.paired()
	d.reaches(agent.Ready)
	for range 8 {
		d.wantList(node)
	}
	var want strings.Builder
	for i := range 50_000 {
		fmt.Fprintln(&want, i+1)
	}
	seen, err := node.Start(resumeCommand, d.resumeParams()).Until(d.ctx, func(p gatewaytest.Progress) bool { return p.Done })
	if err != nil || string(seen.Output) != want.String() || strings.Contains(d.log.String(), "approval") {
		t.Errorf("%d bytes of %d, %v", len(seen.Output), want.Len(), err)
	}
}

func TestTheResultWaitsForTheLastAcknowledgement(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{}, `echo refused; exit 1`)
	node := d.paired()
	terminal := node.StartHolding(resumeCommand, d.resumeParams())
	d.shows(terminal, "refused\r\n")
	d.hasNoTerminal()
	d.wantList(node)
	if seen, _ := terminal.Until(d.ctx, func(gatewaytest.Progress) bool { return true }); seen.Done {
		t.Fatal("the result overtook the output")
	}
	terminal.Acknowledge(0)
	if result, err := terminal.Result(d.ctx); string(result) != `{"exitCode":1}` {
		t.Errorf("got %s, %v", result, err)
	}
}

func TestASilentProgramGetsHeartbeats(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{}, `read line`)
	seen, err := d.paired().Start(resumeCommand, d.resumeParams()).Until(d.ctx, func(p gatewaytest.Progress) bool { return p.Chunks == 2 })
	if err != nil || len(seen.Output) > 0 {
		t.Errorf("got %q, %v", seen.Output, err)
	}
}

func TestATerminalSurvivesItsLinkAndIsTakenOver(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{}, echoer)
	node := d.paired()
	_, pid := d.openEchoer(node)
	node.Close(4001, "gateway auth changed")
	d.hasDetachedTerminal()

	node = d.next()
	second, samePID := d.openEchoer(node)
	third, _ := d.openEchoer(node)
	d.shows(second, "opened somewhere else")
	if result, err := second.Result(d.ctx); samePID != pid || string(result) != `{"exitCode":0}` {
		t.Errorf("%s became %s; the earlier viewer got %s, %v", pid, samePID, result, err)
	}
	third.Input("on\r")
	d.shows(third, "got on")
	third.Cancel()
	d.hasNoTerminal()
}

func TestACancelWaitsForTheTurn(t *testing.T) {
	d := newDesk(t, gatewaytest.Options{}, echoer)
	node := d.paired()
	terminal, pid := d.openEchoer(node)
	d.startTurn()
	terminal.Cancel()
	d.hasDetachedTerminal()
	terminal, samePID := d.openEchoer(node)
	if samePID != pid {
		t.Errorf("%s became %s", pid, samePID)
	}
	terminal.Cancel()
	d.hasDetachedTerminal()
	d.home.FinishTurn(d.thread.ID)
	d.hasNoTerminal()
}

func TestLosingThePairingEndsEveryTerminal(t *testing.T) {
	for name, lose := range map[string]func(*gatewaytest.Node){
		"while connected": func(node *gatewaytest.Node) { node.Close(4001, "device removed") },
		"while away":      (*gatewaytest.Node).Cut,
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, gatewaytest.Options{}, echoer)
			node := d.paired()
			d.openEchoer(node)
			d.startTurn()
			node.Forget()
			lose(node)
			d.hasNoTerminal()
			if fix := d.reaches(agent.Refused).Fix; !strings.Contains(fix, "--pair") {
				t.Errorf("the fix is %q", fix)
			}
		})
	}
}

func TestAChunkThatIsNotTakenEndsTheTerminal(t *testing.T) {
	for name, answer := range map[string]func(*gatewaytest.Invoke){
		"refused": (*gatewaytest.Invoke).Refuse,
		"ignored": (*gatewaytest.Invoke).Ignore,
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, gatewaytest.Options{}, echoer)
			node := d.paired()
			terminal := node.StartHolding(resumeCommand, d.resumeParams())
			d.shows(terminal, "pid=")
			answer(terminal)
			_, err := terminal.Result(d.ctx)
			d.check(err)
			d.hasNoTerminal()
			d.wantList(node)
		})
	}
}

func TestAChatTurnPastTheLimitIsRefusedAtOnce(t *testing.T) {
	const chatCommand = "codex.cli.session.resume"
	d := newDesk(t, gatewaytest.Options{}, "")
	d.check(os.WriteFile(d.thread.Cwd+"/exec", []byte("exec sleep 600"), 0o600))
	ids := d.home.AddMany(9, func(int) storetest.Thread { return storetest.Thread{Cwd: d.thread.Cwd} })
	d.start(config.Choices{Pair: new(d.gateway.SetupCode()), AllCommands: new(true)}, config.Secrets{})
	node := d.next()
	var last *gatewaytest.Invoke
	for _, id := range ids {
		last = node.Start(chatCommand, `{"sessionId":"`+id+`","prompt":"go"}`)
	}
	_, err := last.Result(d.ctx)
	d.wantFailure(err, "UNAVAILABLE", "the limit is 8")
}
