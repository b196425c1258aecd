package assistant

import (
	"regexp"
	"strconv"

	"codex-node/nodecmd/request"
	"codex-node/store/paths"
	"codex-node/store/threads"
)

const (
	defaultEntries = 10
	maxEntries     = 50
	// maxSkipped bounds the work that a cursor can ask for.
	maxSkipped = 1000
)

// wholePath matches the start of an absolute path of any system, since a home may have been copied from another.
var wholePath = regexp.MustCompile(`^([A-Za-z]:)?[/\\]`)

// listArguments are those that the threads and search tools share.
type listArguments struct {
	cwd string
	// skip is how many entries earlier calls have given.
	skip, limit int
}

// listProperties is the part of a JSON Schema for listArguments.
const listProperties = `
	"cwd": {"type": "string", "description": "Only threads that work in this folder or below it. An absolute path, or one that starts with ~."},
	"limit": {"type": "integer", "minimum": 1, "maximum": 50, "description": "The most threads to give. The default is 10."},
	"cursor": {"type": "string", "description": "From an earlier result with the same other arguments, to go on."}`

// readListArguments must be called after the tool has read its other arguments, since it
// refuses any that are left. Its error is the first fault in any argument.
func readListArguments(p *request.Params) (list listArguments, err error) {
	const maxCursor = 8
	cwd := p.String("cwd", threads.MaxCwd)
	list.limit = p.Int("limit", 1, maxEntries, defaultEntries)
	cursor := p.String("cursor", maxCursor)
	if err := p.StrictErr(); err != nil {
		return list, err
	}
	if cursor != "" {
		list.skip, err = strconv.Atoi(cursor)
		if err != nil || list.skip < 0 || list.skip > maxSkipped {
			return list, request.Invalid("cursor is not one that this tool gave")
		}
	}
	list.cwd, err = paths.ExpandHome(cwd)
	if err != nil {
		return list, request.Invalid("cwd starts with ~, but this node has no home folder; give an absolute path")
	}
	if list.cwd != "" && !wholePath.MatchString(list.cwd) {
		return list, request.Invalid("cwd must be a folder's whole path; the threads tool shows the paths")
	}
	return list, nil
}

// sayMore tells the model how to get the entries after those given so far.
func (a *answer) sayMore(given int) {
	if given > maxSkipped {
		a.say("There are more. Narrow the request to reach them.")
		return
	}
	a.say(`There are more. To go on, call again with cursor "%d".`, given)
}
