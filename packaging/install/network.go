package install

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"codex-node/agent/link"
	"codex-node/agent/state"
)

// These decide how the node reaches the Gateway and how Codex reaches its model, so
// the service needs this shell's. Codex reads them all, and link.NetworkFrom some.
var (
	proxyVariables       = []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"}
	noProxyVariables     = []string{"NO_PROXY", "no_proxy"}
	certificateVariables = []string{"CODEX_CA_CERTIFICATE", "SSL_CERT_FILE", "SSL_CERT_DIR"}
)

// keepNetwork puts the network variables in the definition, or in in.proxies if
// they hold a password: other users may be able to read a definition.
func (in *nodeInstallation) keepNetwork() error {
	for _, name := range noProxyVariables {
		in.setVariable(name, strings.TrimSpace(in.getenv(name)))
	}
	for _, name := range certificateVariables {
		list, err := absolutePaths(strings.TrimSpace(in.getenv(name)))
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		in.setVariable(name, list)
	}
	in.proxies = map[string]string{}
	for _, name := range proxyVariables {
		address := strings.TrimSpace(in.proxyAddress(name))
		if !strings.Contains(address, "@") {
			in.setVariable(name, address)
			continue
		}
		if !hasReadableUser(address) {
			return fmt.Errorf("%s cannot be read as http://USER:PASSWORD@HOST:PORT; in a password, write / # ? and %% as %%2F %%23 %%3F and %%25", name)
		}
		in.proxies[name] = address
	}
	return nil
}

// proxyAddress is getenv, with the earlier service's saved addresses too.
func (in *nodeInstallation) proxyAddress(name string) string {
	if _, set := os.LookupEnv(name); set || in.earlier == nil {
		return in.getenv(name)
	}
	return cmp.Or(in.getenv(name), in.saved.Proxies()[name])
}

// hasReadableUser matters because a part of the password could otherwise be taken
// for the proxy's host, and then be looked up and logged.
func hasReadableUser(address string) bool {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	parsed, err := url.Parse(address)
	return err == nil && parsed.User != nil
}

// absolutePaths is needed because the service and each terminal have other working folders.
func absolutePaths(list string) (string, error) {
	var paths []string
	for _, path := range filepath.SplitList(list) {
		if path == "" {
			continue
		}
		absolute, err := filepath.Abs(path)
		if err != nil {
			return "", err
		}
		paths = append(paths, absolute)
	}
	return strings.Join(paths, string(filepath.ListSeparator)), nil
}

// network returns what the service will dial with.
func (in *nodeInstallation) network() *link.Network {
	return link.NetworkFrom(func(name string) string { return cmp.Or(in.definition.Env[name], in.proxies[name]) })
}

// explainProxies says why a dry run's definition lacks some variables.
func (in *nodeInstallation) explainProxies() {
	for _, name := range slices.Sorted(maps.Keys(in.proxies)) {
		fmt.Fprintf(in.Warnings, "%s holds a password, so install keeps it in the state folder and not in this definition.\n", name)
	}
}

func (in *nodeInstallation) proxiesChange() bool { return !maps.Equal(in.proxies, in.saved.Proxies()) }

// saveProxies needs the state folder's lock, so no node may be running.
func (in *nodeInstallation) saveProxies() error {
	if !in.proxiesChange() {
		return nil
	}
	folder, err := state.Open(in.stateDir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.SaveProxies(in.proxies)
}
