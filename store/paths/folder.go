package paths

import (
	"path"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/text/unicode/norm"

	"codex-node/store/text"
)

// A Folder is a working folder, of this system or another, ready to be compared
// as its own system would compare it.
type Folder struct {
	// exact and folded end in a slash, so that a prefix is a whole parent.
	exact, folded string
	ignoresCase   bool
}

var (
	windowsPath = regexp.MustCompile(`^(?:[A-Za-z]:(?:[\\/]|$)|\\\\)`)
	// wslShare is how Windows reaches the folders of Linux, which do mind case.
	wslShare = regexp.MustCompile(`^(?i)/wsl(?:\$|\.localhost)/[^/]+`)
	// caselessPath is a Windows drive as WSL mounts it, or a folder that only macOS has.
	caselessPath = regexp.MustCompile(`^/(?:mnt/[a-z]|Users|Volumes)/`)
)

// NewFolder takes a folder as Codex recorded it, or as a person typed it.
func NewFolder(cwd string) Folder {
	if cwd == "" {
		return Folder{}
	}
	name := norm.NFC.String(CleanCwd(cwd))
	ignoresCase := runtime.GOOS == "darwin" || caselessPath.MatchString(name+"/")
	if windowsPath.MatchString(name) {
		name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
		share := wslShare.FindString(name)
		name, ignoresCase = strings.ToLower(share)+name[len(share):], share == ""
		if strings.HasPrefix(name, "/") {
			name = "/" + name // cleaning took one of a share's two
		}
	}
	name = strings.TrimSuffix(name, "/") + "/"
	return Folder{exact: name, folded: text.Fold(name), ignoresCase: ignoresCase}
}

// Is reports whether other names this folder.
func (f Folder) Is(other Folder) bool {
	if f.ignoresCase {
		return f.folded == other.folded
	}
	return f.exact == other.exact
}

// IsWithin reports whether parent names this folder or one above it.
func (f Folder) IsWithin(parent Folder) bool {
	if f.ignoresCase {
		return strings.HasPrefix(f.folded, parent.folded)
	}
	return strings.HasPrefix(f.exact, parent.exact)
}

// Relative shortens the path of a file below a folder, and returns any other as it is.
// Both may be another system's, and spelled in any way that is the same there.
func Relative(folder, file string) string {
	parent := NewFolder(folder)
	depth := strings.Count(strings.TrimLeft(parent.exact, "/"), "/")
	if depth == 0 {
		return file
	}
	separators := "/"
	if windowsPath.MatchString(folder) {
		separators = `/\`
	}
	whole := CleanCwd(file)
	rest := strings.TrimLeft(whole, separators)
	for range depth {
		end := strings.IndexAny(rest, separators)
		if end < 0 {
			return file
		}
		rest = strings.TrimLeft(rest[end:], separators)
	}
	if rest == "" || !parent.Is(NewFolder(strings.TrimSuffix(whole, rest))) {
		return file
	}
	return rest
}
