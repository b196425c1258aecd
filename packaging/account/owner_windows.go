package account

// CheckOwner has nothing to refuse on Windows, where a new file takes its rights
// from its folder and not from whoever made it.
func CheckOwner(string) error { return nil }
