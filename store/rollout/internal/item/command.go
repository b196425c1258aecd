package item

import (
	"net/url"
	"path"
	"strings"

	"codex-node/store/rawjson"
)

// commandExecution converts a CommandExecution item.
func commandExecution(id rawjson.Value, p rawjson.Object) *rawjson.Builder {
	cwd := localPath(p.Get("cwd").Text())
	b := start("commandExecution", id).Text("command", shellJoin(words(p.Get("command")))).Text("cwd", cwd).
		Raw("source", camelWord(p.Get("source"))).Raw("status", camelWord(p.Get("status"))).
		Copy(p, "process_id", "plugin_id", "script_path", "exit_code").
		Raw("durationMs", milliseconds(p.Get("duration"))).
		Raw("commandActions", p.Get("parsed_cmd").Map(func(parsed rawjson.Value) rawjson.Value {
			return commandAction(parsed.Object(), cwd)
		}))
	if output := p.Get("aggregated_output"); output.HasText() {
		b.Raw("aggregatedOutput", output)
	}
	return b
}

func commandAction(p rawjson.Object, cwd string) rawjson.Value {
	b := rawjson.Typed(rawjson.Camel(p.Get("type").Text())).Raw("command", p.Get("cmd")).Copy(p, "name", "query")
	if !p.Get("type").Is("read") {
		return b.Copy(p, "path").Value()
	}
	return b.Text("path", resolve(cwd, p.Get("path").Text())).Value()
}

// resolve makes file absolute by the rules of the system that cwd is from.
func resolve(cwd, file string) string {
	if !hasDrive(cwd) && !strings.HasPrefix(cwd, `\\`) {
		if path.IsAbs(file) {
			return path.Clean(file)
		}
		return path.Join(cwd, file)
	}
	if hasDrive(file) || strings.HasPrefix(file, `\\`) {
		return file
	}
	// A share's name begins with two backslashes, of which cleaning would leave one.
	root := `\`
	if hasDrive(cwd) {
		root = cwd[:2]
	}
	slashed := strings.NewReplacer(`\`, "/").Replace
	return root + strings.ReplaceAll(resolve(slashed(cwd[len(root):]), slashed(file)), "/", `\`)
}

// localPath turns a file URL into the path it names on the system that wrote it.
// Anything else is returned as it is.
func localPath(location string) string {
	u, err := url.Parse(location)
	switch {
	case err != nil || u.Scheme != "file" || !path.IsAbs(u.Path):
		return location
	case u.Host != "":
		return `\\` + u.Host + strings.ReplaceAll(u.Path, "/", `\`)
	case hasDrive(u.Path[1:]):
		return strings.ReplaceAll(u.Path[1:], "/", `\`)
	default:
		return u.Path
	}
}

func hasDrive(path string) bool { return len(path) > 1 && path[1] == ':' }

func words(argv rawjson.Value) []string {
	var list []string
	for word := range argv.Elements() {
		list = append(list, word.Text())
	}
	return list
}

// shellJoin writes a command line that a POSIX shell splits into argv again, in
// the same quoting as Codex.
func shellJoin(argv []string) string {
	var line strings.Builder
	for i, word := range argv {
		if i > 0 {
			line.WriteByte(' ')
		}
		if word == "" {
			line.WriteString("''")
		}
		for word != "" {
			word = word[quoteRun(&line, word):]
		}
	}
	return line.String()
}

// bareCharacters need no quotes in a command line.
const bareCharacters = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+-./:@]_"

// quoteRun writes the longest beginning of word that one style of quoting can
// hold, in the plainest such style, and returns its length.
func quoteRun(line *strings.Builder, word string) int {
	runLength := func(text string, stops func(rune) bool) int {
		if at := strings.IndexFunc(text, stops); at >= 0 {
			return at
		}
		return len(text)
	}
	bare := runLength(word, func(c rune) bool {
		return !strings.ContainsRune(bareCharacters, c)
	})
	double := runLength(word, func(c rune) bool { return strings.ContainsRune("`$!^", c) })
	// A caret is safe in every shell only straight after a single quote.
	rest := strings.TrimPrefix(word, "^")
	single := len(word) - len(rest) + runLength(rest, func(c rune) bool { return strings.ContainsRune(`'\^`, c) })

	length := max(bare, single, double)
	switch run := word[:length]; length {
	case bare:
		line.WriteString(run)
	case single:
		line.WriteString("'" + run + "'")
	default:
		line.WriteString(`"` + strings.ReplaceAll(strings.ReplaceAll(run, `\`, `\\`), `"`, `\"`) + `"`)
	}
	return length
}
