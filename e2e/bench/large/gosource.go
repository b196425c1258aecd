package large

import (
	"context"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"codex-node/e2e/proc"
)

// goSource gives natural text at random from the sources of the installed Go.
type goSource struct {
	random *rand.Rand
	// allCode and allProse are whole lines. The prose is that of the comments.
	allCode, allProse string
	paths             []string
}

var plainPath = regexp.MustCompile(`^[\w/.]+\.go$`)

func readGoSource(ctx context.Context, random *rand.Rand) (*goSource, error) {
	root, err := proc.Output(exec.CommandContext(ctx, "go", "env", "GOROOT"))
	if err != nil {
		return nil, err
	}
	sources := os.DirFS(filepath.Join(strings.TrimSpace(root), "src"))
	s := &goSource{random: random}
	var code, prose strings.Builder
	err = fs.WalkDir(sources, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !plainPath.MatchString(path) {
			return err
		}
		content, err := fs.ReadFile(sources, path)
		text := string(content)
		if strings.Contains(text, "DO NOT EDIT") {
			return nil // tables of numbers, which nobody writes or reads
		}
		s.paths = append(s.paths, path)
		code.WriteString(text)
		_, text, _ = strings.Cut(text, "\n\n") // past the licence
		for line := range strings.Lines(text) {
			if comment, ok := strings.CutPrefix(strings.TrimLeft(line, "\t"), "// "); ok {
				prose.WriteString(comment)
			}
		}
		return err
	})
	s.allCode, s.allProse = code.String(), prose.String()
	return s, err
}

func (s *goSource) code(size int) string  { return s.lines(s.allCode, size) }
func (s *goSource) prose(size int) string { return s.lines(s.allProse, size) }
func (s *goSource) path() string          { return s.paths[s.random.IntN(len(s.paths))] }

// lines returns consecutive lines that take about size bytes on average, and are not blank.
func (s *goSource) lines(text string, size int) string {
	size = size/4 + s.random.IntN(size*3/2)
	for {
		_, rest, _ := strings.Cut(text[s.random.IntN(len(text)):], "\n")
		end := strings.IndexByte(rest[min(size, len(rest)):], '\n')
		if end < 0 || end > 200 {
			continue
		}
		if lines := strings.TrimSpace(rest[:size+end]); lines != "" {
			return lines
		}
	}
}
