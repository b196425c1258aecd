package main

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"codex-node/agent/gatewaytest"
	"codex-node/agent/link"
)

// scriptTimeout only keeps a broken script from hanging.
const scriptTimeout = 2 * time.Minute

// TestServiceScripts runs the service verbs against a stand-in Gateway, and a
// stand-in systemctl that really starts the node.
func TestServiceScripts(t *testing.T) {
	bin, err := filepath.Abs("testdata/service/bin")
	if err != nil {
		t.Fatal(err)
	}
	released, err := filepath.Abs("../../packaging/testdata/format1")
	if err != nil {
		t.Fatal(err)
	}
	params := scriptParams(t, "testdata/service")
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		err := setup(env)
		config := filepath.Join(env.Getenv("HOME"), ".config")
		env.Setenv("PATH", bin+":"+env.Getenv("PATH"))
		env.Setenv("UNIT", filepath.Join(config, "systemd/user/codex-node.service"))
		env.Setenv("STATE", filepath.Join(config, "codex-node"))
		env.Values[scriptGatewayKey{}] = &scriptGateway{}
		env.Setenv("RELEASED", released)
		for _, unit := range []string{"codex-node.service", "codex-node-relay.service"} {
			stop := exec.Command(filepath.Join(bin, "systemctl"), "stop", unit)
			stop.Env = env.Vars
			env.Defer(func() { _ = stop.Run() })
		}
		return err
	}
	for name, command := range map[string]func(*scriptGateway, context.Context, *testscript.TestScript, []string){
		"gateway": (*scriptGateway).start, "close-gateway": (*scriptGateway).close, "approve": (*scriptGateway).approve,
		"connects": (*scriptGateway).countConnects, "requests": (*scriptGateway).countRequests,
		"open-terminal": (*scriptGateway).openTerminal, "await": (*scriptGateway).await,
		"free-address": (*scriptGateway).freeAddress, "trusted-gateway": (*scriptGateway).startTrusted,
		"proxied-gateway": (*scriptGateway).startProxied, "last-credential": (*scriptGateway).checkCredential,
	} {
		params.Cmds[name] = func(ts *testscript.TestScript, _ bool, args []string) {
			ctx, cancel := context.WithTimeout(context.Background(), scriptTimeout)
			defer cancel()
			command(ts.Value(scriptGatewayKey{}).(*scriptGateway), ctx, ts, args)
		}
	}
	testscript.Run(t, params)
}

type scriptGatewayKey struct{}

// scriptGateway is the stand-in that a script started last.
type scriptGateway struct {
	*gatewaytest.Gateway
	requests *atomic.Int32
}

// start is "gateway [manual] [tls]". It sets PORT, SECRET, CODE, SECOND_CODE and JOIN_URL.
func (g *scriptGateway) start(_ context.Context, ts *testscript.TestScript, args []string) {
	requests := new(atomic.Int32)
	g.requests, g.Gateway = requests, gatewaytest.New(gatewaytest.Options{
		ManualApproval: slices.Contains(args, "manual"), TLS: slices.Contains(args, "tls"),
		Observe: func(*http.Request) { requests.Add(1) },
	})
	ts.Defer(g.Close)
	_, port, err := net.SplitHostPort(g.Addr())
	ts.Check(err)
	ts.Setenv("PORT", port)
	ts.Setenv("SECRET", gatewaytest.Secret)
	ts.Setenv("CODE", g.SetupCode())
	ts.Setenv("SECOND_CODE", g.SetupCode())
	ts.Setenv("JOIN_URL", g.JoinURL())
}

// startTrusted is "trusted-gateway FILE". It starts a TLS Gateway, and saves its certificate.
func (g *scriptGateway) startTrusted(ctx context.Context, ts *testscript.TestScript, args []string) {
	g.start(ctx, ts, []string{"tls"})
	conn, err := tls.Dial("tcp", g.Addr(), link.PinnedTLS(g.Fingerprint()))
	ts.Check(err)
	defer conn.Close()
	certificate := &pem.Block{Type: "CERTIFICATE", Bytes: conn.ConnectionState().PeerCertificates[0].Raw}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), pem.EncodeToMemory(certificate), 0o600))
}

// startProxied is "proxied-gateway USER PASSWORD". It starts a TLS Gateway, and a proxy
// that leads there whatever host is asked for. It sets PROXY and PIN.
func (g *scriptGateway) startProxied(ctx context.Context, ts *testscript.TestScript, args []string) {
	g.start(ctx, ts, []string{"tls"})
	want := "Basic " + base64.StdEncoding.EncodeToString([]byte(args[0]+":"+args[1]))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != want {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		gateway, err := net.Dial("tcp", g.Addr())
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer gateway.Close()
		node, _, _ := http.NewResponseController(w).Hijack()
		fmt.Fprint(node, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			defer node.Close()
			_, _ = io.Copy(node, gateway)
		}()
		_, _ = io.Copy(gateway, node)
	}))
	ts.Defer(proxy.Close)
	ts.Setenv("PROXY", proxy.Listener.Addr().String())
	ts.Setenv("PIN", g.Fingerprint())
}

// checkCredential is "last-credential code" or "last-credential device": what the node last connected with.
func (g *scriptGateway) checkCredential(_ context.Context, ts *testscript.TestScript, args []string) {
	connects := g.Connects()
	auth := connects[len(connects)-1].Auth
	if sent := map[string]string{"code": auth.BootstrapToken, "device": auth.DeviceToken}; sent[args[0]] == "" {
		ts.Fatalf("the node sent %+v", auth)
	}
}

// freeAddress is "free-address". It sets LISTEN.
func (*scriptGateway) freeAddress(_ context.Context, ts *testscript.TestScript, _ []string) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	defer free.Close()
	ts.Setenv("LISTEN", free.Addr().String())
}

func (g *scriptGateway) close(context.Context, *testscript.TestScript, []string) { g.Close() }

// approve is "approve device" or "approve commands".
func (g *scriptGateway) approve(ctx context.Context, ts *testscript.TestScript, args []string) {
	if args[0] == "device" {
		g.ApproveDevice()
	} else {
		g.connected(ctx, ts).ApproveCommands()
	}
}

// connected passes over the connections that have ended.
func (g *scriptGateway) connected(ctx context.Context, ts *testscript.TestScript) *gatewaytest.Node {
	for {
		node, err := g.Next(ctx)
		ts.Check(err)
		select {
		case <-node.Gone():
		default:
			return node
		}
	}
}

// countConnects is "connects N": how often a node has introduced itself.
func (g *scriptGateway) countConnects(_ context.Context, ts *testscript.TestScript, args []string) {
	if got := strconv.Itoa(len(g.Connects())); got != args[0] {
		ts.Fatalf("%s connects", got)
	}
}

// countRequests is "requests N": how often anyone has dialled.
func (g *scriptGateway) countRequests(_ context.Context, ts *testscript.TestScript, args []string) {
	if got := fmt.Sprint(g.requests.Load()); got != args[0] {
		ts.Fatalf("%s requests", got)
	}
}

// openTerminal is "open-terminal". It resumes the newest thread, and leaves it open.
func (g *scriptGateway) openTerminal(ctx context.Context, ts *testscript.TestScript, _ []string) {
	node := g.connected(ctx, ts)
	page, err := node.Call(ctx, "codex.appServer.threads.list.v1", `{"limit":1}`)
	ts.Check(err)
	thread := regexp.MustCompile(`"threadId":"[^"]+"`).Find(page)
	_, err = node.Start("codex.terminal.resume.v1", fmt.Sprintf(`{%s,"cols":80,"rows":24}`, thread)).Shows(ctx, "args:")
	ts.Check(err)
}

// await is "await FILE PATTERN", for what a command in the background writes.
func (*scriptGateway) await(ctx context.Context, ts *testscript.TestScript, args []string) {
	for pattern := regexp.MustCompile(args[1]); ; time.Sleep(10 * time.Millisecond) {
		text, _ := os.ReadFile(ts.MkAbs(args[0]))
		if pattern.Match(text) {
			return
		}
		if ctx.Err() != nil {
			ts.Fatalf("no match in:\n%s", text)
		}
	}
}
