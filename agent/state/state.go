// Package state keeps what a node remembers between runs: its identity, its
// settings, and its credentials for each Gateway.
package state

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

const (
	identityFile    = "identity.json"
	settingsFile    = "settings.json"
	credentialsFile = "credentials.json"
	lockFile        = "node.lock"
	// temporaryFile is where a file is written before it takes its place. The name
	// is one that no copy made by a user has, so it is safe to delete.
	temporaryFile = ".codex-node.tmp"
)

// Files names the files of a state folder that only their owner may read.
func Files() []string { return []string{identityFile, settingsFile, credentialsFile} }

// ErrLocked means that a node is running on the folder. A second one with the
// same key would silently take over its link.
var ErrLocked = errors.New("another codex-node is using this state folder")

// Identity is the key that a Gateway knows this node by.
type Identity struct {
	Seed []byte `json:"ed25519Seed"`
	// NodeID follows from the seed. It is stored so that a changed seed is noticed.
	NodeID string `json:"nodeId"`
}

// Key returns the signing key.
func (i Identity) Key() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(i.Seed) }

func (i Identity) valid() bool {
	return len(i.Seed) == ed25519.SeedSize && NewIdentity(i.Seed).NodeID == i.NodeID
}

// NewIdentity returns the identity for a seed of ed25519.SeedSize bytes.
func NewIdentity(seed []byte) Identity {
	sum := sha256.Sum256(ed25519.NewKeyFromSeed(seed)[ed25519.SeedSize:])
	return Identity{Seed: seed, NodeID: hex.EncodeToString(sum[:])}
}

// Credentials are what one Gateway gave us, or needs from us.
type Credentials struct {
	DeviceToken        string `json:"deviceToken,omitempty"`
	AccessClientID     string `json:"accessClientId,omitempty"`
	AccessClientSecret string `json:"accessClientSecret,omitempty"`
	// Approved holds the commands that the Gateway is known to have approved.
	Approved []string `json:"approvedCommands,omitempty"`
}

// keyring is the content of the credentials file. Gateways is keyed by Settings.peer.
type keyring struct {
	Gateways map[string]Credentials `json:"gateways"`
	Proxies  map[string]string      `json:"proxies,omitempty"`
}

// Saved is the content of a state folder.
type Saved struct {
	// Identity is zero in a folder that no node has run on.
	Identity Identity
	Settings Settings
	keyring  keyring
}

// Credentials returns those for the Gateway that the settings name.
func (s *Saved) Credentials() Credentials { return s.keyring.Gateways[s.Settings.peer()] }

// Proxies returns, by the name of its variable, each proxy address that holds a
// password and so cannot be in the service's definition.
func (s *Saved) Proxies() map[string]string { return s.keyring.Proxies }

// Read looks at a state folder without changing or locking it. One that does not
// exist is empty.
func Read(dir string) (Saved, error) {
	var s Saved
	// Credentials come first, as a starting node writes them after the identity.
	paired, err := load(filepath.Join(dir, credentialsFile), &s.keyring)
	if err != nil {
		return s, err
	}
	path := filepath.Join(dir, identityFile)
	switch exists, err := load(path, &s.Identity); {
	case err != nil:
		return s, err
	case exists && !s.Identity.valid():
		return s, damaged(path, "the key does not match the node id")
	case !exists && paired:
		return s, &FileError{Path: path, Problem: "is missing, though this node was paired",
			Fix: "restore it from a backup, or delete " + credentialsFile + " to pair as a new node"}
	}
	_, err = loadSettings(filepath.Join(dir, settingsFile), &s.Settings)
	return s, err
}

// Folder is a state folder, locked for one node. It is not safe for concurrent use.
type Folder struct {
	Saved
	Path string
	lock *flock.Flock
}

// Open locks the folder, and creates it and an identity if there is none.
func Open(dir string) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("creating the state folder: %w", err)
	}
	f, err := lockFolder(dir, "stop it, or give this one its own with --state-dir")
	if err != nil {
		return nil, err
	}
	if err := f.prepare(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// lockFolder adds the advice to ErrLocked.
func lockFolder(dir, advice string) (*Folder, error) {
	f := &Folder{Path: dir, lock: flock.New(filepath.Join(dir, lockFile))}
	switch locked, err := f.lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("locking the state folder: %w", err)
	case !locked:
		return nil, fmt.Errorf("%s: %w; %s", dir, ErrLocked, advice)
	}
	return f, nil
}

func (f *Folder) prepare() error {
	saved, err := Read(f.Path)
	if err != nil {
		return err
	}
	f.Saved = saved
	_ = os.Remove(filepath.Join(f.Path, temporaryFile)) // a kill during a save leaves it
	if err := f.makePrivate(); err != nil {
		return err
	}
	if f.Identity.Seed != nil {
		return nil
	}
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	f.Identity = NewIdentity(seed)
	return save(filepath.Join(f.Path, identityFile), f.Identity)
}

// makePrivate takes back rights that a copy or a restore gave away.
func (f *Folder) makePrivate() error {
	for _, name := range Files() {
		err := os.Chmod(filepath.Join(f.Path, name), 0o600)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// SaveSettings stores the settings. They are in force even if that fails.
func (f *Folder) SaveSettings(settings Settings) error {
	f.Settings = settings
	return save(filepath.Join(f.Path, settingsFile), settings)
}

// SaveCredentials stores those for the Gateway that the settings name. They are
// in force even if that fails: a setup code cannot be spent twice.
func (f *Folder) SaveCredentials(credentials Credentials) error {
	if f.keyring.Gateways == nil {
		f.keyring.Gateways = map[string]Credentials{}
	}
	f.keyring.Gateways[f.Settings.peer()] = credentials
	return save(filepath.Join(f.Path, credentialsFile), f.keyring)
}

// SaveProxies replaces what Proxies returns.
func (f *Folder) SaveProxies(proxies map[string]string) error {
	f.keyring.Proxies = proxies
	return save(filepath.Join(f.Path, credentialsFile), f.keyring)
}

// Close releases the lock.
func (f *Folder) Close() error { return f.lock.Close() }
