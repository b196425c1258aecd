//go:build unix

package packaging

import (
	"context"
	"errors"
	"slices"

	"github.com/kardianos/service"
)

// library returns the service as kardianos/service sees it. The system is named
// here, because the library's own detection would fall back to init systems that
// cannot run a user's service.
func (s Service) library() service.Service {
	systems := service.AvailableSystems()
	i := slices.IndexFunc(systems, func(system service.System) bool { return system.String() == librarySystem })
	config := &service.Config{Name: s.Name, Option: service.KeyValue{"UserService": !s.System}}
	managed, _ := systems[i].New(nil, config) // neither system's constructor can fail
	return managed
}

// Running reports whether the service manager is running the service, or is
// about to start it again.
func (s Service) Running(context.Context) bool {
	status, err := s.library().Status()
	return err == nil && status == service.StatusRunning
}

// Supervise has work to do only on Windows.
func Supervise(context.Context, string) error {
	return errors.New("only a Windows Scheduled Task needs a supervisor")
}
