package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"codex-node/packaging"
	"codex-node/packaging/account"
	"codex-node/packaging/instance"
	"codex-node/store/paths"
)

// Options are the flags that the two install verbs share.
type Options struct {
	// System asks for a service of the whole computer, which runs as User.
	System bool
	User   string
	// Force replaces and restarts an installed service, even one that is in use.
	Force bool
	// DryRun prints the definition and changes nothing.
	DryRun bool
}

func (o Options) validate() error {
	switch {
	case o.System && !packaging.HasSystemServices:
		return errors.New("--system is for Linux; here the service belongs to your own login")
	case o.System && o.User == "":
		return errors.New("--system needs --user NAME, the account that the service runs as")
	case !o.System && o.User != "":
		return errors.New("--user needs --system; without either, the service runs as you")
	case o.DryRun:
		return nil
	case o.System && !account.IsRoot():
		return errors.New("--system needs root; run the same command with sudo")
	}
	sudoUser := os.Getenv("SUDO_USER")
	underSudo := account.IsRoot() && sudoUser != "" && sudoUser != "root"
	if underSudo && !o.System {
		return fmt.Errorf("under sudo this would install a service for root; run it without sudo, or add --system --user %s", sudoUser)
	}
	return nil
}

// installation is one run of an install verb.
type installation struct {
	Installer
	Options
	service packaging.Service
	earlier *packaging.Installed // nil on a first install
	// places has the earlier definition as its defaults, if that was for the same user.
	places instance.Places
	// definition is the new one. Its text is set by render.
	definition packaging.Definition
	text       string
	// warnings are printed only if the installation goes ahead.
	warnings []string
	// stopped means that we stopped the earlier service, so abort must start it again.
	stopped bool
}

// begin reads the earlier definition, and then switches to the service's user.
func (i Installer) begin(o Options) (*installation, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	service := packaging.Service{Name: i.Role.Name, System: o.System}
	earlier, err := service.Read()
	if err != nil && !errors.Is(err, packaging.ErrNotInstalled) {
		return nil, err
	}
	program, err := ownProgram()
	if err != nil {
		return nil, err
	}
	user, err := switchUser(o.User)
	if err != nil {
		return nil, err
	}
	in := &installation{
		Installer:  i,
		Options:    o,
		service:    service,
		earlier:    earlier,
		places:     instance.Places{Named: i.Named, User: user},
		definition: packaging.Definition{Program: program, User: o.User, Env: map[string]string{}},
	}
	if earlier != nil && earlier.User == o.User {
		in.places.Defaults = earlier.Definition
	}
	level := in.getenv(instance.LogVariable)
	if _, err := instance.LogLevel(level); err != nil {
		return nil, err
	}
	in.setVariable(instance.LogVariable, strings.TrimSpace(level))
	return in, nil
}

// ownProgram prefers the name by which this program was started, since a package
// manager's link outlasts the versioned folder that it points into.
func ownProgram() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	invoked, err := exec.LookPath(os.Args[0])
	if err != nil || !paths.Same(invoked, program) {
		return program, nil
	}
	return filepath.Abs(invoked)
}

// getenv returns a variable of this shell or, if it is not set here, of the earlier service.
func (in *installation) getenv(name string) string {
	if value, set := os.LookupEnv(name); set {
		return value
	}
	return in.places.Defaults.Env[name]
}

// setVariable gives the service a variable, unless its value is empty.
func (in *installation) setVariable(name, value string) {
	if value != "" {
		in.definition.Env[name] = value
	}
}

// render makes the text of the finished definition, and prints it on a dry run.
func (in *installation) render() (err error) {
	in.text, err = in.service.Render(in.definition)
	if err == nil && in.DryRun {
		_, err = fmt.Fprint(in.Out, in.text)
	}
	return err
}

// checkObstacles finds what would stop the installation before a setup code is spent on it.
func (in *installation) checkObstacles(ctx context.Context) error {
	program := in.definition.Program
	if strings.Contains(filepath.ToSlash(program), "/go-build") {
		return errors.New(`"go run" deletes the program that the service would start; use "go install" or a release`)
	}
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("the service could not start this program (%w); move it to a folder such as /usr/local/bin", err)
	}
	if other := in.otherKindOfService(); other != nil {
		return fmt.Errorf("the %s is already installed in %s; remove that first, with %s", in.Role.Noun, other.Path, in.Role.Command(other, "uninstall"))
	}
	if in.earlier != nil && !in.Force {
		if in.earlier.Foreign() {
			return fmt.Errorf("%s is not as install wrote it; --force replaces it", in.earlier.Path)
		}
		if in.earlier.User != in.User {
			return fmt.Errorf("%s runs as %s; --force replaces it", in.earlier.Path, in.earlier.User)
		}
	}
	return in.manage(func() error { return in.service.Reachable(ctx) })
}

// otherKindOfService returns the same user's system service when a user service
// is being installed, and the reverse. The two would share one state folder.
func (in *installation) otherKindOfService() *packaging.Installed {
	if !packaging.HasSystemServices {
		return nil
	}
	service := packaging.Service{Name: in.Role.Name, System: !in.System}
	if in.places.User != nil {
		service.Home = in.places.User.Home
	}
	other, err := service.Read()
	if err != nil {
		return nil
	}
	if other.System && other.User != account.CurrentName() {
		return nil
	}
	return other
}

// replacesEarlier reports whether the earlier service must stop for the new definition.
func (in *installation) replacesEarlier() bool {
	if in.earlier == nil {
		return false
	}
	return in.Force || in.earlier.Text != in.text
}

func (in *installation) earlierIsRunning(ctx context.Context) bool {
	return in.earlier != nil && in.service.Running(ctx)
}

// stopEarlier stops the earlier service, if it is running.
func (in *installation) stopEarlier(ctx context.Context) error {
	if !in.earlierIsRunning(ctx) {
		return nil
	}
	in.stopped = true
	return in.manage(func() error { return in.service.Stop(ctx) })
}

// abort starts the earlier service again if we stopped it, and returns the cause.
func (in *installation) abort(ctx context.Context, cause error) error {
	if !in.stopped {
		return cause
	}
	ctx = context.WithoutCancel(ctx) // the cause may be an interrupt
	return errors.Join(cause, in.manage(func() error { return in.service.Start(ctx) }))
}

// installAndStart leaves a service that is already running as it is.
func (in *installation) installAndStart(ctx context.Context) error {
	err := in.manage(func() error {
		if err := in.service.Install(ctx, in.definition); err != nil {
			return err
		}
		in.say("Installed the %s as a service. Its log: %s", in.Role.Noun, in.service.Logs())
		return in.service.Start(ctx)
	})
	if err != nil {
		return in.abort(ctx, err)
	}
	if err := in.service.OutliveLogout(ctx); err != nil {
		in.warn("the %s stops at logout and does not start at boot (%v). To mend that, run:\n  %s", in.Role.Noun, err, packaging.LingerCommand())
	}
	return nil
}

// manage makes a call to the service manager, as root if begin switched user.
func (in *installation) manage(call func() error) error {
	if in.places.User == nil {
		return call()
	}
	return in.places.User.AsRoot(call)
}
