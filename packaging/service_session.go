//go:build darwin || windows

package packaging

import "context"

// HasSystemServices says whether Service.System may be set. Here a service
// belongs to the user's desktop session, where Codex finds its credentials.
const HasSystemServices = false

// Restart stops and starts the service.
func (s Service) Restart(ctx context.Context) error {
	if err := s.Stop(ctx); err != nil {
		return err
	}
	return s.Start(ctx)
}

// OutlivesLogout reports whether the service starts at boot and survives logout
// as far as this system allows.
func (Service) OutlivesLogout(context.Context) bool { return true }

// OutliveLogout has nothing to change on this system.
func (Service) OutliveLogout(context.Context) error { return nil }
