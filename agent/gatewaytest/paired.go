package gatewaytest

// AddPaired makes the Gateway know a device that it has paired and approved earlier.
func (g *Gateway) AddPaired(deviceID, token string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.devices[deviceID] = &device{token: token, approved: true, commandsApproved: true}
}
