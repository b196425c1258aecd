package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"codex-node/packaging"
)

// installation is one run of an install verb.
type installation struct {
	serviceVerbs
	system, force, dryRun bool
	user                  string

	service packaging.Service
	earlier *packaging.Installed // nil on a first install
	asRoot  privileged
	paused  bool
}

func (v serviceVerbs) installCommand() *cobra.Command {
	in := &installation{serviceVerbs: v}
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Keep the " + v.noun + " running as a service",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return in.run(cmd) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&in.system, "system", false, "install a system service, with sudo and --user (Linux)")
	flags.StringVar(&in.user, "user", "", "the `account` that a system service runs as")
	flags.BoolVar(&in.force, "force", false, "replace and restart an installed service, even one that is in use")
	flags.BoolVar(&in.dryRun, "dry-run", false, "print the service definition and change nothing")
	return cmd
}

func (in *installation) run(cmd *cobra.Command) error {
	if err := in.checkFlags(); err != nil {
		return err
	}
	in.service = packaging.Service{Name: in.name, System: in.system}
	var err error
	if in.earlier, err = in.service.Read(); err != nil && !errors.Is(err, packaging.ErrNotInstalled) {
		return err
	}
	program, err := installedProgram()
	if err != nil {
		return err
	}
	if in.asRoot, err = borrowUser(in.user); err != nil {
		return err
	}
	var earlier packaging.Definition
	if in.earlier != nil && in.earlier.User == in.user {
		earlier = in.earlier.Definition
	}
	definition, err := in.define(cmd, earlier)
	if err != nil {
		return err
	}
	definition.Program, definition.User = program, in.user
	text, err := in.service.Render(definition)
	if err != nil {
		return err
	}
	if in.dryRun {
		_, err := fmt.Fprint(cmd.OutOrStdout(), text)
		return err
	}
	if err := in.checkObstacles(cmd.Context(), program); err != nil {
		return err
	}
	if err := in.replace(cmd, definition, text); err != nil {
		return err
	}
	if err := in.service.OutliveLogout(cmd.Context()); err != nil {
		warn(cmd, "the %s stops at logout and does not start at boot (%v). To mend that, run:\n  %s", in.noun, err, lingerCommand())
	}
	return in.report(cmd, definition)
}

func (in *installation) checkFlags() error {
	switch {
	case in.system && !packaging.HasSystemServices:
		return errors.New("--system is for Linux; here the service belongs to your own login")
	case in.system && in.user == "":
		return errors.New("--system needs --user NAME, the account that the service runs as")
	case !in.system && in.user != "":
		return errors.New("--user needs --system; without either, the service runs as you")
	case in.system && !in.dryRun && !isRoot():
		return errors.New("--system needs root; run the same command with sudo")
	case !in.system && !in.dryRun && isRoot() && os.Getenv("SUDO_USER") != "" && os.Getenv("SUDO_USER") != "root":
		return fmt.Errorf("under sudo this would install a service for root; run it without sudo, or add --system --user %s", os.Getenv("SUDO_USER"))
	}
	return nil
}

// checkObstacles finds what would stop the installation before a setup code is spent on it.
func (in *installation) checkObstacles(ctx context.Context, program string) error {
	if strings.Contains(filepath.ToSlash(program), "/go-build") {
		return errors.New(`"go run" deletes the program that the service would start; use "go install" or a release`)
	}
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Errorf("the service could not start this program (%w); move it to a folder such as /usr/local/bin", err)
	}
	if packaging.HasSystemServices {
		other, err := packaging.Service{Name: in.name, System: !in.system}.Read()
		if err == nil && (in.system || other.User == userName(os.Geteuid())) {
			remove := in.invocation("uninstall")
			if other.System {
				remove = "sudo " + remove
			}
			return fmt.Errorf("the %s is already installed in %s; remove that first, with %s", in.noun, other.Path, remove)
		}
	}
	if in.earlier != nil && !in.force {
		if in.earlier.Foreign() {
			return fmt.Errorf("%s is not as install wrote it; --force replaces it", in.earlier.Path)
		}
		if in.earlier.User != in.user {
			return fmt.Errorf("%s runs as %s; --force replaces it", in.earlier.Path, in.earlier.User)
		}
	}
	return in.asRoot(func() error { return in.service.Reachable(ctx) })
}

// replace installs the definition and starts the service. One that already has
// this definition is not restarted, unless prepare pauses it.
func (in *installation) replace(cmd *cobra.Command, definition packaging.Definition, text string) (err error) {
	ctx := cmd.Context()
	defer func() {
		if err != nil && in.paused {
			err = errors.Join(err, in.asRoot(func() error { return in.service.Start(context.WithoutCancel(ctx)) }))
		}
	}()
	if in.force || in.earlier != nil && in.earlier.Text != text {
		if err := in.pause(ctx); err != nil {
			return err
		}
	}
	if err := in.prepare(cmd, func() error { return in.pause(ctx) }); err != nil {
		return err
	}
	return in.asRoot(func() error {
		if err := in.service.Install(ctx, definition); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Installed the %s as a service. Its log: %s\n", in.noun, in.service.Logs())
		return in.service.Start(ctx)
	})
}

func (in *installation) pause(ctx context.Context) error {
	if in.earlier == nil || in.paused || !in.service.Running(ctx) {
		return nil
	}
	if in.busy != nil && !in.force {
		if err := in.busy(ctx, in.earlier.Definition); err != nil {
			return fmt.Errorf("the %s must be restarted, but %w; --force restarts it all the same", in.noun, err)
		}
	}
	in.paused = true
	return in.asRoot(func() error { return in.service.Stop(ctx) })
}

// installedProgram prefers the name by which this program was started, since a
// package manager's link outlasts the versioned folder that it points into.
func installedProgram() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	if invoked, err := exec.LookPath(os.Args[0]); err == nil && sameFile(invoked, program) {
		return filepath.Abs(invoked)
	}
	return program, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func lingerCommand() string { return "sudo loginctl enable-linger " + userName(os.Geteuid()) }

func warn(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintf(cmd.ErrOrStderr(), "codex-node: warning: "+format+"\n", args...)
}
