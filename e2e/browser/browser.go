// Package browser drives OpenClaw's Control UI in headless Chromium. The UI's
// selectors are no stable API, so all that depends on them is in this package.
package browser

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"

	"codex-node/e2e/proc"
)

// The size of the page, in CSS pixels.
const width, height = 1200, 900

//go:embed page.js
var pageScript string

// Tab is a browser tab. The context that opened it bounds all that it does.
type Tab struct {
	ctx   context.Context
	close context.CancelFunc
}

// Start starts Chromium, found on PATH, with a new profile. Closing the tab ends it.
func Start(ctx context.Context) (*Tab, error) {
	ctx, stop := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.StartTimeout(proc.Timeout),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("force-prefers-reduced-motion", true), // animations cost a core when there is no GPU
	)...)
	tab, err := newTab(ctx)
	if err != nil {
		stop()
		return nil, fmt.Errorf("starting Chromium, which must be installed: %w", err)
	}
	tab.close = stop
	return tab, nil
}

// NewTab opens another tab of the same browser.
func (t *Tab) NewTab() (*Tab, error) { return newTab(t.ctx) }

func newTab(ctx context.Context) (*Tab, error) {
	ctx, cancel := chromedp.NewContext(ctx)
	err := chromedp.Do(ctx, chromedp.EmulateViewport(width, height))
	if err == nil {
		_, err = chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: pageScript})
	}
	if err != nil {
		cancel()
		return nil, err
	}
	return &Tab{ctx: ctx, close: cancel}, nil
}

// Close closes the tab.
func (t *Tab) Close() { t.close() }

// Visit loads an address.
func (t *Tab) Visit(url string) error { return chromedp.Do(t.ctx, chromedp.Navigate(url)) }

// Reload loads the page again, which also makes the sidebar ask for its rows.
func (t *Tab) Reload() error { return chromedp.Do(t.ctx, chromedp.Reload()) }

// SetHeight makes the page that many CSS pixels high.
func (t *Tab) SetHeight(pixels int64) error {
	return chromedp.Do(t.ctx, chromedp.EmulateViewport(width, pixels))
}

// Screenshot saves the page as a PNG file.
func (t *Tab) Screenshot(path string) error {
	if _, err := ask[bool](t, "settle"); err != nil {
		return err
	}
	png, err := chromedp.Run(t.ctx, chromedp.CaptureScreenshot())
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, png, 0o644)
}

// ask calls a function of page.js.
func ask[T any](t *Tab, function string, args ...string) (T, error) {
	list, err := json.Marshal(args)
	if err != nil {
		return *new(T), err
	}
	return chromedp.Run(t.ctx, chromedp.Evaluate[T](fmt.Sprintf("e2e.%s(...%s)", function, list), chromedp.EvalAwaitPromise))
}

// click waits for a visible element that matches the selector and has the text, and clicks it.
func (t *Tab) click(selector, text string, options ...chromedp.MouseOption) error {
	return proc.Until(t.ctx, func() error {
		point, err := ask[[2]float64](t, "centre", selector, text)
		if err != nil {
			return err
		}
		return chromedp.Do(t.ctx, chromedp.MouseClickXY(point[0], point[1], options...))
	})
}
