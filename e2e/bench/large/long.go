package large

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"codex-node/e2e/codex"
)

const (
	stepPrompt = "Step " + numberMark + ": run the tests again"
	// StepReply ends every turn of a long thread but its first.
	StepReply = "Two tests still fail, both in the code that parses the schedule. " +
		"The first expects a local time and gets UTC. The second depends on the order of a map. I will fix the parser next."
	// codexWindow is the window, in bytes, of the files that Codex compresses.
	codexWindow = 2 << 20
)

// StepPrompt is the prompt of a long thread's nth turn, counting from 0. The
// first has none of this kind.
func StepPrompt(n int) string { return stepPromptPattern.copy(variation{number: n}) }

var stepPromptPattern = newPattern(stepPrompt)

// A shape is the size of a long thread. Nearly all of it is the output of commands.
type shape struct {
	legacy, compressed bool
	// unprojected keeps a paginated thread out of the history database, which only Codex reads.
	unprojected bool
	// commands is how many each turn runs, if that is more than one.
	commands int
	// Either turns or records says how long it is.
	turns, records int
	// Either bytes, for the whole rollout, or outputBytes, for each command, says how large.
	bytes, outputBytes int64
}

// addLong has Codex write two turns, then repeats the second.
func (b *builder) addLong(s shape) (Long, error) {
	steps := []codex.Step{codex.Think("**Running the whole suite**")}
	for range max(s.commands, 1) {
		steps = append(steps, codex.Shell(`printf '@%s@' FILLER`))
	}
	b.home.Model.Script(stepPrompt, append(steps, codex.Answer(StepReply))...)
	ids, err := b.home.Record(b.ctx, codex.Thread{Legacy: s.legacy, Prompts: []string{"A long thread", stepPrompt}})
	if err != nil {
		return Long{}, err
	}
	path, err := b.rolloutPath(ids[0])
	if err != nil {
		return Long{}, err
	}
	recorded, err := os.ReadFile(path)
	if err != nil {
		return Long{}, err
	}
	text := string(recorded)
	second := strings.LastIndexByte(text[:strings.LastIndex(text, `"type":"task_started"`)], '\n') + 1
	head, turn := text[:second], text[second:]
	records, fillers := strings.Count(turn, "\n"), strings.Count(turn, fillerMark)
	if fillers == 0 {
		return Long{}, fmt.Errorf("the command's output is not in %s", path)
	}
	long := Long{ID: ids[0], Turns: max(s.turns, s.records/records+1)}
	long.OutputBytes = int(max(s.outputBytes, (s.bytes/int64(long.Turns-1)-int64(len(turn)))/int64(fillers)))

	err = rewrite(path, s.compressed, func(out *bufio.Writer) {
		_, _ = out.WriteString(head) // a bufio.Writer keeps its error for Flush
		original, output := newPattern(turn), newOutput()
		var line []byte
		for n := 1; n < long.Turns; n++ {
			line = original.appendCopy(line[:0], variation{
				number: n, shift: time.Duration(n-1) * time.Second, keepID: long.ID, ordinals: (n - 1) * records, filler: output(long.OutputBytes),
			})
			_, _ = out.Write(line)
		}
	})
	if err != nil || s.legacy || s.unprojected {
		return long, err
	}
	return long, b.project(long.ID)
}

// project has Codex take a paginated thread's whole rollout into its history database.
func (b *builder) project(id string) error {
	history, err := begin(b.historyPath())
	if err != nil {
		return err
	}
	for _, table := range historyTables {
		_, failed := history.Exec("DELETE FROM "+table+" WHERE thread_id = ?", id)
		err = errors.Join(err, failed)
	}
	if err := errors.Join(err, history.end()); err != nil {
		return err
	}
	server, err := b.home.AppServer(b.ctx)
	if err != nil {
		return err
	}
	return errors.Join(server.Call("thread/resume", codex.Params{"threadId": id, "excludeTurns": true}, nil), server.Close())
}

func rewrite(path string, compressed bool, fill func(*bufio.Writer)) error {
	if err := os.Remove(path); err != nil {
		return err
	}
	if compressed {
		path += ".zst"
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	var sink io.Writer = file
	finish := func() error { return nil }
	if compressed {
		encoder, _ := zstd.NewWriter(file, zstd.WithWindowSize(codexWindow)) // fails only for an invalid option
		sink, finish = encoder, encoder.Close
	}
	out := bufio.NewWriter(sink)
	fill(out)
	return errors.Join(out.Flush(), finish(), file.Close())
}

// newOutput returns a source of command output, as it stands inside a JSON
// string. It has escapes as often as a test run's does, and compresses about as well.
func newOutput() func(size int) []byte {
	words := strings.Fields(`ok FAIL retry queue worker upload parse schedule \"timeout\" src/jobs/clock.go:41 expected got → 0.02s \tcase`)
	random := rand.New(rand.NewPCG(1, 2))
	lines := make([][]byte, 4000)
	for i := range lines {
		for range 8 {
			lines[i] = append(append(lines[i], words[random.IntN(len(words))]...), ' ')
		}
		lines[i] = fmt.Appendf(lines[i], `%08x\n`, random.Uint32())
	}
	var out []byte
	return func(size int) []byte {
		for out = out[:0]; len(out) < size; {
			out = append(out, lines[random.IntN(len(lines))]...)
		}
		return out
	}
}
