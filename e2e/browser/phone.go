package browser

import (
	"github.com/chromedp/chromedp"
)

// The size of a phone's page, in CSS pixels.
const phoneWidth, phoneHeight = 390, 844

// UsePhone gives the page the size and the pixel density of a phone.
func (t *Tab) UsePhone() error {
	return chromedp.Do(t.ctx, chromedp.EmulateViewport(phoneWidth, phoneHeight, chromedp.EmulateScale(2)))
}

// OpenSidebar slides the sidebar in, which a phone keeps out of sight.
func (t *Tab) OpenSidebar() error {
	if err := t.click("[aria-label='Expand sidebar']", ""); err != nil {
		return err
	}
	return t.dismissBanner()
}

// RowTitle is the text of a thread's row.
func (t *Tab) RowTitle(thread string) (string, error) { return ask[string](t, "textOf", row(thread)) }

// Send types a message into the box under the transcript, and sends it.
func (t *Tab) Send(message string) error {
	if err := t.click("textarea[aria-label='Chat composer']", ""); err != nil {
		return err
	}
	if err := chromedp.Do(t.ctx, chromedp.KeyEvent(message)); err != nil {
		return err
	}
	return t.click(".chat-send-btn[aria-label^=Send]", "")
}

// TranscriptHeight is how many CSS pixels the open transcript takes.
func (t *Tab) TranscriptHeight() (int, error) { return ask[int](t, "transcriptHeight") }

// Unfold clicks the button under a long block of code.
func (t *Tab) Unfold() error { return t.click(".code-block-expand", "") }
