package browser

import (
	"fmt"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

func row(thread string) string { return fmt.Sprintf("[data-catalog-session-key$=%q]", thread) }

// Spinning tells whether a thread's row shows the spinner. It fails while there is no row.
func (t *Tab) Spinning(thread string) (bool, error) {
	if _, err := ask[[2]float64](t, "centre", row(thread)); err != nil {
		return false, err
	}
	const running = ".session-row-host--running"
	return ask[bool](t, "has", fmt.Sprintf("%[1]s%[2]s, %[1]s %[2]s, %[2]s %[1]s", row(thread), running))
}

// OpenTranscript clicks a thread's row.
func (t *Tab) OpenTranscript(thread string) error {
	if err := t.click(row(thread)+" a", ""); err != nil {
		return err
	}
	return t.dismissBanner()
}

// dismissBanner closes a banner that covers part of the sidebar.
func (t *Tab) dismissBanner() error {
	_, err := ask[bool](t, "dismiss", ".invite__close")
	return err
}

// Transcript is the text of the open transcript, as rendered.
func (t *Tab) Transcript() (string, error) { return ask[string](t, "transcript") }

// TranscriptHas tells whether the open transcript has an element that matches the selector.
func (t *Tab) TranscriptHas(selector string) (bool, error) {
	return ask[bool](t, "transcriptHas", selector)
}

// OpenTerminal picks "Open in terminal" from the menu of a thread's row.
func (t *Tab) OpenTerminal(thread string) error {
	if err := t.click(row(thread)+" a", "", chromedp.ButtonRight); err != nil {
		return err
	}
	return t.click("[role=menuitem]", "Open in terminal")
}

// TerminalStatus is connecting, live or exited.
func (t *Tab) TerminalStatus() (string, error) { return ask[string](t, "terminalStatus") }

// TerminalOutput is how many characters the terminal has received.
func (t *Tab) TerminalOutput() (int, error) { return ask[int](t, "terminalOutput") }

// Text is what the terminal shows, or else why it cannot be read.
func (t *Tab) Text() string {
	text, err := ask[string](t, "terminalText")
	if err != nil {
		return err.Error()
	}
	return text
}

// Type clicks the terminal and presses keys in it, one at a time.
func (t *Tab) Type(keys string) error {
	if err := t.click(".tp-host", ""); err != nil {
		return err
	}
	return chromedp.Do(t.ctx, chromedp.KeyEvent(keys))
}

// Copy clicks the terminal and puts text on the clipboard.
func (t *Tab) Copy(text string) error {
	_, err := chromedp.CallBrowser(t.ctx, cdpbrowser.SetPermission, cdpbrowser.SetPermissionParams{
		Permission: &cdpbrowser.PermissionDescriptor{Name: "clipboard-write", AllowWithoutSanitization: true},
		Setting:    cdpbrowser.PermissionSettingGranted,
	})
	if err != nil {
		return err
	}
	if err := t.click(".tp-host", ""); err != nil {
		return err
	}
	_, err = ask[bool](t, "copy", text)
	return err
}

// Paste presses Ctrl+V.
func (t *Tab) Paste() error {
	const controlHeld = 2
	_, err := chromedp.Call(t.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{
		Type: input.DispatchKeyEventTypeRawKeyDown, Modifiers: controlHeld, Key: "v", Code: "KeyV", WindowsVirtualKeyCode: 'V',
	})
	return err
}
