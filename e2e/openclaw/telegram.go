package openclaw

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// TelegramChat is the id of the one chat that a Telegram has.
const TelegramChat = "1001"

// Telegram stands in for Telegram's Bot API on loopback. It keeps what the Gateway
// sends, and nobody writes back.
type Telegram struct {
	server *httptest.Server

	mu       sync.Mutex
	messages []string
}

// StartTelegram starts the stand-in. The caller closes it.
func StartTelegram() *Telegram {
	t := &Telegram{}
	t.server = httptest.NewServer(http.HandlerFunc(t.respond))
	return t
}

// Close stops the stand-in.
func (t *Telegram) Close() {
	t.server.CloseClientConnections()
	t.server.Close()
}

// URL is the root of its API.
func (t *Telegram) URL() string { return t.server.URL }

// Messages returns the texts sent so far, in Telegram's HTML. Anything else that was
// sent, such as a photo, is there as the name of its method.
func (t *Telegram) Messages() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.messages)
}

func (t *Telegram) respond(w http.ResponseWriter, r *http.Request) {
	result := "true"
	switch method := path.Base(r.URL.Path); method {
	case "getMe":
		result = `{"id":1,"is_bot":true,"first_name":"Assistant","username":"assistant_bot"}`
	case "getWebhookInfo":
		result = `{"url":"","has_custom_certificate":false,"pending_update_count":0}`
	case "getUpdates": // a long poll
		result = "[]"
		select {
		case <-time.After(5 * time.Second):
		case <-r.Context().Done():
		}
	case "sendMessage", "sendPhoto", "sendDocument":
		sent := struct {
			Text string `json:"text"`
		}{method}
		_ = json.UnmarshalRead(r.Body, &sent) // a file comes as a form
		t.mu.Lock()
		t.messages = append(t.messages, sent.Text)
		result = fmt.Sprintf(`{"message_id":%d,"date":%d,"chat":{"id":%s,"type":"private"}}`, len(t.messages), time.Now().Unix(), TelegramChat)
		t.mu.Unlock()
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"ok":true,"result":%s}`, result)
}
