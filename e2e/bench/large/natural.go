package large

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"codex-node/e2e/codex"
)

// Natural is a home for searching: 3,000 threads and over 2 GB, with words and code from
// Go's own sources. Half are paginated, a tenth are compressed and an eighth are hidden.
var Natural = Recipe{"natural", (*builder).addNatural}

const (
	naturalThreads = 3000
	// The sizes of rollouts are log-normal, with this median in bytes and this spread.
	medianRollout  = 300 << 10
	rolloutSpread  = 1.33
	largestRollout = 80 << 20
	naturalGap     = 3 * time.Hour
)

// These stand for a copy's own text in the recorded threads. Each is also a good file name.
const (
	idMark, titleMark, promptMark    = "ZZidZZ", "ZZtitleZZ", "ZZpromptZZ"
	thoughtMark, remarkMark          = "ZZthoughtZZ", "ZZremarkZZ"
	answerMark, diffMark             = "ZZanswerZZ", "ZZdiffZZ"
	readMark, testMark, editMark     = "ZZreadZZ", "ZZtestZZ", "ZZeditZZ"
	listingMark, failureMark         = "ZZlistingZZ", "ZZfailureZZ"
	readCommand, testCommand, agreed = "cat " + readMark, "cat " + testMark + " && false", "Agreed."
)

// naturalPattern is a thread of two turns, of which the second is repeated.
type naturalPattern struct {
	threadPattern
	head, turn pattern
	records    int // in turn
}

type naturalBuilder struct {
	*builder
	random   *rand.Rand
	source   *goSource
	searches []Search
	state    transaction
}

func (b *builder) addNatural() (err error) {
	n := &naturalBuilder{builder: b, random: rand.New(rand.NewPCG(3, 4)), searches: slices.Clone(naturalSearches)}
	n.source, err = readGoSource(b.ctx, n.random)
	if err != nil {
		return err
	}
	ids, err := n.record()
	if err != nil {
		return err
	}
	n.state, err = begin(b.statePath())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, n.state.end()) }()
	patterns, err := n.takePatterns(ids)
	if err != nil {
		return err
	}
	for number := range naturalThreads {
		if err := n.addThread(patterns[number%len(patterns)], number); err != nil {
			return err
		}
	}
	return saveSearches(b.home.Dir, n.searches)
}

// record has Codex write the thread in both modes.
func (n *naturalBuilder) record() ([]string, error) {
	for name, content := range map[string]string{readMark: listingMark, testMark: failureMark} {
		if err := os.WriteFile(filepath.Join(n.home.Project, name), []byte(content), 0o600); err != nil {
			return nil, err
		}
	}
	n.home.Model.Script(titleMark, codex.Answer(agreed))
	n.home.Model.Script(promptMark, codex.Think(thoughtMark), codex.Shell(readCommand), codex.Remark(remarkMark),
		codex.Patch("*** Add File: "+editMark+"\n+"+diffMark), codex.Shell(testCommand), codex.Answer(answerMark))
	prompts := []string{titleMark, promptMark}
	return n.home.Record(n.ctx, codex.Thread{Prompts: prompts}, codex.Thread{Prompts: prompts, Legacy: true})
}

func (n *naturalBuilder) takePatterns(ids []string) (patterns []naturalPattern, err error) {
	history, err := begin(n.historyPath())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, history.end()) }()
	for _, id := range ids {
		thread, err := n.takePattern(n.state, history, id)
		if err != nil {
			return nil, err
		}
		text := strings.ReplaceAll(thread.rollout.text, id, idMark)
		second := strings.LastIndexByte(text[:strings.LastIndex(text, `"type":"task_started"`)], '\n') + 1
		turn := text[second:]
		if !strings.Contains(turn, listingMark) || !strings.Contains(turn, failureMark) {
			return nil, fmt.Errorf("the commands' output is not in thread %s", id)
		}
		patterns = append(patterns, naturalPattern{thread, newPattern(text[:second]), newPattern(turn), strings.Count(turn, "\n")})
	}
	return patterns, nil
}

// addThread adds the thread that has so many newer ones.
func (n *naturalBuilder) addThread(p naturalPattern, number int) error {
	v := variation{number: number, shift: -time.Duration(number+1) * naturalGap}
	id, name := p.id.copy(v), p.name.copy(v)
	date := name[len("rollout-"):]
	path := filepath.Join(n.home.Dir, "sessions", date[:4], date[5:7], date[8:10], name)
	size := min(int(medianRollout*math.Exp(rolloutSpread*n.random.NormFloat64())), largestRollout)
	if number == naturalThreads/3 {
		size = largestRollout
	}
	isCompressed, isHidden := n.random.IntN(10) == 0, n.random.IntN(8) == 0
	title := strings.Join(strings.Fields(n.source.prose(60)), " ")
	has := newTally(n.searches, title)

	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
		return err
	}
	err := rewrite(path, isCompressed, func(out *bufio.Writer) {
		written, _ := strings.NewReplacer(idMark, id, titleMark, escaped(title)).WriteString(out, p.head.copy(v)) // Flush has the error
		for turn := 0; turn == 0 || written < size; turn++ {
			later := variation{number: turn, shift: v.shift + time.Duration(turn)*time.Second, ordinals: turn * p.records}
			length, _ := n.nextTurn(id, has).WriteString(out, p.turn.copy(later))
			written += length
		}
	})
	if err != nil {
		return err
	}
	if err := p.rows[0].insertCopy(v, path); err != nil {
		return err
	}
	_, err = n.state.Exec(`UPDATE threads SET title = ?1, preview = ?1, first_user_message = ?1, source = iif(?2, 'exec', source) WHERE id = ?3`, title, isHidden, id)
	if !isHidden {
		n.made.Listed = append(n.made.Listed, id)
		has.addTo(n.searches, id, isCompressed)
	}
	return err
}

// nextTurn returns what fills the marks of a turn.
func (n *naturalBuilder) nextTurn(id string, has *tally) *strings.Replacer {
	prompt, remark, answer := n.source.prose(200), n.source.prose(150), n.source.prose(600)
	for _, search := range n.searches {
		if search.oneTurnIn > 0 && n.random.IntN(search.oneTurnIn) == 0 {
			answer += " " + search.Terms[0]
		}
	}
	read, test, edit, failure := n.source.path(), n.source.path(), n.source.path(), n.source.code(400)
	has.addMessages(prompt, remark, answer)
	has.add("cat "+read, "cat "+test+" && false "+failure, filepath.Join(n.home.Project, edit))
	return strings.NewReplacer(idMark, id, readMark, read, testMark, test, editMark, edit,
		promptMark, escaped(prompt), remarkMark, escaped(remark), answerMark, escaped(answer), thoughtMark, escaped(n.source.prose(300)),
		listingMark, escaped(n.source.code(9000)), failureMark, escaped(failure), diffMark, escaped(n.source.code(600)))
}

// escaped returns text as it stands inside a JSON string.
func escaped(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // an invalid byte is replaced
	return string(quoted[1 : len(quoted)-1])
}

// Tenfold makes a home in dir with each of a home's threads ten times. The copies of a
// rollout are hard links, so dir must be on the same disk. Only the first four digits of
// a copy's id differ from the original's.
func Tenfold(original *Home, dir string) (_ *Home, err error) {
	const copies, prefix = 10, len("0000")
	database, err := os.ReadFile(filepath.Join(original.Dir, "state_5.sqlite"))
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "state_5.sqlite"), database, 0o600); err != nil {
		return nil, err
	}
	rollouts, _ := filepath.Glob(filepath.Join(original.Dir, "sessions/*/*/*/*")) // the pattern is valid
	for _, path := range rollouts {
		start, rest := path[len(original.Dir):], ""
		at := strings.Index(start, "rollout-") + len("rollout-2006-01-02T15-04-05-")
		start, rest = start[:at], start[at+prefix:]
		err = errors.Join(err, os.MkdirAll(filepath.Dir(dir+start), 0o700))
		for i := range copies {
			err = errors.Join(err, os.Link(path, fmt.Sprintf("%s%s%04d%s", dir, start, i, rest)))
		}
	}
	if err != nil {
		return nil, err
	}
	state, err := begin(filepath.Join(dir, "state_5.sqlite"))
	if err != nil {
		return nil, err
	}
	_, err = state.Exec("CREATE TEMP TABLE originals AS SELECT * FROM threads; DELETE FROM threads")
	for i := 0; i < copies && err == nil; i++ {
		_, err = state.Exec(fmt.Sprintf(`UPDATE originals SET id = '%04[1]d' || substr(id, 5), rollout_path = replace(rollout_path, id, '%04[1]d' || substr(id, 5));
			INSERT INTO threads SELECT * FROM originals`, i))
	}
	return &Home{Dir: dir}, errors.Join(err, state.end())
}
