package packaging

// Role is what a service of this program does: it is the node or the relay.
type Role struct {
	// Name is the service's name in the service manager.
	Name string
	// Noun names it in help and messages.
	Noun string
	// Kept is what uninstall keeps unless it is given --purge.
	Kept string
	// prefix is what the user types before a service verb.
	prefix string
}

// The two services. A computer may have both.
var (
	Node  = Role{Name: "codex-node", Noun: "node", Kept: "the pairing", prefix: "codex-node"}
	Relay = Role{Name: "codex-node-relay", Noun: "relay", Kept: "the relay's certificate", prefix: "codex-node relay"}
)

// Command spells a verb such as "restart" as the user must type it for the
// installed service, which may be nil.
func (r Role) Command(installed *Installed, verb string) string {
	command := r.prefix + " " + verb
	if installed == nil || !installed.System {
		return command
	}
	if verb == "install" {
		command += " --system --user " + installed.User
	}
	return "sudo " + command
}

// StartAdvice tells the user what to do about a service that is not running.
func (r Role) StartAdvice(installed *Installed) string {
	return "start it with " + r.Command(installed, "start") + "; if it stops again, its log says why: " + installed.Logs()
}
