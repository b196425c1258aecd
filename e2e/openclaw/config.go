package openclaw

import (
	"bytes"
	"os"
	"path/filepath"
	"text/template"
)

// config is what differs between profiles. One without a Port runs no Gateway.
type config struct {
	Port      int
	Token     string
	HasPlugin bool
	Options
}

// configText turns off everything that would call out, and the silent approval
// of loopback devices, so that pairing goes as it does between two machines.
// Without a Model it names the default, which is never called: with none named, reloading
// a transcript leads to the page for setting one up. The Gateway then starts a
// Codex in a home of its own making, which only arguments can keep from calling out.
// It counts each new pairing against the address, and tests behind one relay pair
// more than its usual ten a minute.
const configText = `{
{{- if .Port}}
  "gateway": {
    "mode": "local", "bind": "loopback", "port": {{.Port}},
    "auth": {"mode": "{{.SecretKind}}", "{{.SecretKind}}": "{{.Token}}", "rateLimit": {"maxAttempts": 1000}},
    "tls": {"enabled": {{.TLS}}, "certPath": "~/cert.pem", "keyPath": "~/key.pem"},
    "cliAgents": {"enabled": true},
    "trustedProxies": [{{if not .DistrustRelay}}"127.0.0.1"{{end}}],
    "nodes": {
      "pairing": {"autoApproveLocal": {{.ApproveLocalDevices}}, "sshVerify": false},
      "commands": {"allow": ["codex.cli.session.resume", "codex.thread.send.v1", "codex.thread.interrupt.v1"]}
    }
  },
{{- end}}
  "update": {"checkOnStart": false},
  "telemetry": {"enabled": false},
  "discovery": {"mdns": {"mode": "off"}},
  "models": {
{{- if .Model}}
    "providers": {"mock": {
      "baseUrl": "{{.Model.URL}}", "apiKey": "none", "api": "openai-completions",
      "models": [{"id": "scripted", "name": "Mock model", "contextWindow": 200000}]
    }},
{{- end}}
    "catalogRefresh": {"enabled": false}
  },
{{- if .Telegram}}
  "channels": {"telegram": {"enabled": true, "botToken": "1:none", "apiRoot": "{{.Telegram.URL}}", "dmPolicy": "allowlist", "allowFrom": ["` + TelegramChat + `"]}},
{{- end}}
  "agents": {"defaults": { {{- if .Model}}"model": "mock/scripted", {{else if .Port}}"model": "openai/gpt-6-astra", {{end}}"heartbeat": {"every": "0m"}}},
  "logging": {"file": "~/openclaw.log"},
  "plugins": {
{{- if .HasPlugin}}
    "allow": ["codex", "device-pair"{{if .Telegram}}, "telegram"{{end}}],
    "entries": {
      {{if .Port}}"device-pair": {"config": {"publicUrl": "ws{{if .TLS}}s{{end}}://127.0.0.1:{{.Port}}"}},{{end}}
      "codex": {"enabled": true{{if .Port}}, "config": {"appServer": {"args": [
        "app-server", "--listen", "stdio://", "-c", "analytics.enabled=false",
        "-c", "features.plugins=false", "-c", "features.remote_plugin=false", "-c", "features.apps=false"
      ]}}{{end}}}
    },
{{- end}}
    "slots": {"memory": "none"}
  }
}
`

// ownCodexConfig is for the Codex that the plugin may start for itself.
const ownCodexConfig = `check_for_update_on_startup = false
analytics.enabled = false
otel.metrics_exporter = "none"
features = { plugins = false, remote_plugin = false, apps = false }
`

func (p profile) writeConfig(settings config) error {
	var text bytes.Buffer
	if err := template.Must(template.New("config").Parse(configText)).Execute(&text, settings); err != nil {
		return err
	}
	if err := writeFile(p.configPath(), text.Bytes()); err != nil {
		return err
	}
	return writeFile(filepath.Join(p.home, ".codex", "config.toml"), []byte(ownCodexConfig))
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
