package browser

import (
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// SetColourScheme makes the system's choice "light" or "dark", which the page follows.
func (t *Tab) SetColourScheme(scheme string) error {
	_, err := chromedp.Call(t.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	return err
}

// StartTerminal fills in the page behind the sidebar's "+", with one node to choose from.
func (t *Tab) StartTerminal(folder, message string) error {
	for _, step := range []struct{ click, keys string }{
		{".sidebar-session-catalog-new", ""},
		{".new-session-page__menu-field input", folder},
		{".new-session-page__composer textarea", message},
		{".new-session-page__start-submit", ""},
	} {
		if err := t.click(step.click, ""); err != nil {
			return err
		}
		if err := chromedp.Do(t.ctx, chromedp.KeyEvent(step.keys)); err != nil {
			return err
		}
	}
	return nil
}
