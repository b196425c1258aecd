package instance

import (
	"os"
	"slices"
	"strings"
)

// withProxies adds to an environment the saved proxy addresses that it does not set.
func withProxies(env []string, proxies map[string]string) []string {
	for name, address := range proxies {
		set := slices.ContainsFunc(env, func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
		if !set {
			env = append(env, name+"="+address)
		}
	}
	return env
}

// GetenvWithProxies is os.Getenv for a node with those saved proxy addresses.
func GetenvWithProxies(proxies map[string]string) func(string) string {
	return func(name string) string {
		if value, set := os.LookupEnv(name); set {
			return value
		}
		return proxies[name]
	}
}
