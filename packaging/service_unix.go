//go:build unix

package packaging

import (
	"context"
	"errors"
	"slices"

	"github.com/kardianos/service"
)

// library returns the service as kardianos/service sees it. Its templates lose
// spaces and expand specifiers, so ours is one that copies the finished text.
func (s Service) library(text string) service.Service {
	const verbatim = "{{range Arguments}}{{.}}{{end}}"
	// Its own detection would fall back to init systems that cannot run a user's service.
	systems := service.AvailableSystems()
	i := slices.IndexFunc(systems, func(system service.System) bool { return system.String() == librarySystem })
	managed, _ := systems[i].New(nil, &service.Config{ // neither system's constructor can fail
		Name:      s.Name,
		Arguments: []string{text},
		Option:    service.KeyValue{"UserService": !s.System, "SystemdScript": verbatim, "LaunchdConfig": verbatim},
	})
	return managed
}

// Running reports whether the service manager is running the service, or is
// about to start it again.
func (s Service) Running(context.Context) bool {
	status, err := s.library("").Status()
	return err == nil && status == service.StatusRunning
}

// Supervise has work to do only on Windows.
func Supervise(context.Context, string) error {
	return errors.New("only a Windows Scheduled Task needs a supervisor")
}
