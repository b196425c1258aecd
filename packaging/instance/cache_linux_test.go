package instance

import (
	"testing"

	"codex-node/packaging"
	"codex-node/packaging/account"
)

func TestCacheDirIsTheServices(t *testing.T) {
	t.Setenv("HOME", "/home/dev")
	t.Setenv("XDG_CACHE_HOME", "/shell")
	service := packaging.Definition{Env: map[string]string{"XDG_CACHE_HOME": "/service"}}
	system := new(packaging.Installed)
	system.System = true
	for want, places := range map[string]Places{
		"/shell/codex-node":           {},
		"/service/codex-node":         {Defaults: service},
		"/home/dev/.cache/codex-node": {Service: system},
		"/home/ann/.cache/codex-node": {User: &account.Account{Home: "/home/ann"}},
	} {
		if got := places.CacheDir(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
