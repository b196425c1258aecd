package history

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"codex-node/store/rawjson"
	"codex-node/store/storetest"
)

// A script is the records of a thread, each in the form that a legacy rollout has and
// the one that a paginated rollout has. Either can be empty.
type script []struct{ legacy, paginated string }

func eventRecord(fields string) string { return `"type":"event_msg","payload":{` + fields + `}` }

func itemRecord(turn, fields string) string {
	return eventRecord(`"type":"item_completed","turn_id":"` + turn + `","item":{` + fields + `}`)
}

func (s *script) add(legacy, paginated string) {
	*s = append(*s, script{{legacy, paginated}}...)
}

func (s *script) event(fields string) { s.add(eventRecord(fields), eventRecord(fields)) }

func (s *script) response(fields string) {
	record := `"type":"response_item","payload":{` + fields + `}`
	s.add(record, record)
}

func (s *script) begin(turn string) {
	s.event(`"type":"task_started","turn_id":"` + turn + `"`)
	s.add(eventRecord(`"type":"user_message","message":"`+turn+`"`),
		itemRecord(turn, `"type":"UserMessage","id":"u`+turn+`","content":[{"type":"text","text":"`+turn+`"}]`))
}

func (s *script) end(turn string) { s.event(`"type":"task_complete","turn_id":"` + turn + `"`) }

func (s *script) call(id, name, arguments string) {
	s.response(fmt.Sprintf(`"type":"function_call","name":%q,"arguments":%q,"call_id":%q`, name, arguments, id))
}

func (s *script) output(id, text string) {
	s.response(fmt.Sprintf(`"type":"function_call_output","call_id":%q,"output":%q`, id, text))
}

// commandItem is the item that only a paginated rollout has.
func (s *script) commandItem(turn, id, source, command, output string) {
	s.add("", itemRecord(turn, fmt.Sprintf(
		`"type":"CommandExecution","id":%q,"command":[%q],"source":%q,"status":"completed","aggregated_output":%q,"exit_code":0`, id, command, source, output)))
}

func (s *script) goal(objective, status string, tokens int) {
	s.event(fmt.Sprintf(`"type":"thread_goal_updated","goal":{"objective":%q,"status":%q,"tokensUsed":%d}`, objective, status, tokens))
}

func stillRunning(session int, output string) string {
	return fmt.Sprintf("Wall time: 0 seconds\nProcess running with session ID %d\nOutput:\n%s", session, output)
}

func exited(output string) string {
	return "Wall time: 0 seconds\nProcess exited with code 0\nOutput:\n" + output
}

// write makes a thread of the script. As migrated, it is paginated but has no item that
// the legacy form lacks.
func (s script) write(t *testing.T, form string) (r *Reader, id string) {
	home := storetest.New(t)
	thread := home.Add(storetest.Thread{Legacy: form == "legacy", Turns: []storetest.Turn{{Prompt: "A title"}}})
	recorded, err := os.ReadFile(thread.Path)
	check(t, err)
	header, _, _ := strings.Cut(string(recorded), "\n")
	lines := []string{header}
	for _, record := range s {
		switch {
		case form != "paginated" && record.legacy == "":
		case form == "legacy":
			lines = append(lines, "{"+record.legacy+"}")
		default:
			lines = append(lines, fmt.Sprintf(`{"ordinal":%d,%s}`, len(lines), record.paginated))
		}
	}
	check(t, os.WriteFile(thread.Path, []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return newReader(t, home.Dir, firstRecentBytes), thread.ID
}

// summarize reads a transcript one entry a page, and returns a line for each, oldest first.
func summarize(t *testing.T, r *Reader, id string) (lines []string) {
	t.Helper()
	var next *Place
	for first := true; first || next != nil; first = false {
		from, line := next, ""
		err := r.Read(t.Context(), id, func(h *History) (err error) {
			place := h.Newest()
			if from != nil {
				place, err = h.Find(t.Context(), *from)
			}
			next, line = nil, ""
			for entry := range h.Transcript(place) {
				if line != "" {
					next = &entry.Place
					break
				}
				line = describe(t, h, entry)
			}
			return err
		})
		check(t, err)
		lines = append(lines, line)
	}
	slices.Reverse(lines)
	return lines
}

func describe(t *testing.T, h *History, entry Entry) string {
	if entry.Item == nil {
		return "end " + entry.Turn.Status
	}
	content, err := h.ReadItem(t.Context(), *entry.Item)
	check(t, err)
	item := rawjson.Value(content).Object()
	var parts []string
	for _, name := range []string{"type", "objective", "command", "status", "aggregatedOutput", "output"} {
		parts = append(parts, item.Get(name).Text())
	}
	for part := range item.Get("summary").Or(item.Get("content")).Elements() {
		parts = append(parts, part.Get("text").Or(part).Text())
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

func (s script) want(t *testing.T, want ...string) {
	t.Helper()
	for _, form := range []string{"legacy", "paginated", "migrated"} {
		r, id := s.write(t, form)
		r.firstRecentBytes = 400 // so that a paginated thread is indexed from its end, in steps
		if diff := cmp.Diff(want, summarize(t, r, id)); diff != "" {
			t.Errorf("as %s (-want +got):\n%s", form, diff)
		}
	}
}

func TestACommandIsShownWithOrWithoutCodexsItem(t *testing.T) {
	var s script
	s.begin("t1")
	s.call("a", "exec_command", `{"cmd":"lint"}`)
	s.call("b", "exec_command", `{"cmd":"test"}`)
	s.call("c", "exec_command", `{"cmd":"hang"}`)
	s.commandItem("t1", "b", "agent", "test", "passed")
	s.commandItem("t1", "a", "agent", "lint", "tidy")
	s.output("a", exited("tidy"))
	s.output("b", exited("passed"))
	s.want(t, "userMessage t1", "commandExecution lint completed tidy", "commandExecution test completed passed",
		"commandExecution hang inProgress", "end interrupted")
}

func TestAGoalIsShownWhenItChanges(t *testing.T) {
	var s script
	s.goal("Ship", "active", 0)
	s.begin("t1")
	s.goal("Ship", "active", 500)
	s.end("t1")
	s.goal("Ship", "complete", 900)
	s.goal("Rest", "active", 0)
	s.begin("t2")
	s.end("t2")
	s.want(t, "goal Ship active", "userMessage t1", "end completed", "goal Ship complete", "goal Rest active", "userMessage t2", "end completed")
}

func TestTheUsersCommandsAreShownOnce(t *testing.T) {
	var s script
	s.begin("t1")
	s.commandItem("t1", "x", "user_shell", "ls", "a")
	s.commandItem("t1", "y", "user_shell", "ls", "a")
	for range 2 {
		s.response(`"type":"message","role":"user","content":[{"type":"input_text","text":` +
			strconv.Quote("<user_shell_command>\n<command>\nls\n</command>\n<result>\nExit code: 0\nOutput:\na\n</result>\n</user_shell_command>") + `}]`)
	}
	s.end("t1")
	s.want(t, "userMessage t1", "commandExecution ls completed a", "commandExecution ls completed a", "end completed")
}

// Codex ends a review under the id of the turn around it, which it never started.
func TestAReviewEndsOnceAndAfterItsFindings(t *testing.T) {
	var s script
	s.add(eventRecord(`"type":"entered_review_mode","turn_id":"around","target":{}`), itemRecord("around", `"type":"EnteredReviewMode","id":"a"`))
	s.begin("t1")
	s.add(eventRecord(`"type":"exited_review_mode","turn_id":"around"`), itemRecord("around", `"type":"ExitedReviewMode","id":"b"`))
	s.add(eventRecord(`"type":"agent_message","message":"Sound"`), itemRecord("around", `"type":"AgentMessage","id":"c"`))
	s.end("around")
	s.want(t, "enteredReviewMode", "userMessage t1", "exitedReviewMode", "agentMessage", "end completed")
}

func TestAMessageThatACallSentIsShownOnce(t *testing.T) {
	var s script
	s.begin("t1")
	s.call("c1", "request_user_input_async", `{"questions":[{"title":"Which?"}]}`)
	s.add(eventRecord(`"type":"agent_message","message":"Which?"`), itemRecord("t1", `"type":"AgentMessage","id":"c1"`))
	s.output("c1", `{"accepted":true}`)
	s.call("c2", "request_user_input_async", `{"questions":[]}`)
	s.output("c2", "questions must not be empty")
	s.call("c3", "book_table", `{}`)
	s.output("c3", `{"accepted":true}`)
	s.end("t1")
	s.want(t, "userMessage t1", "agentMessage", "dynamicToolCall completed", "dynamicToolCall completed", "end completed")
}

func TestACommandThatDidNotRunOrFailedIsNoSuccess(t *testing.T) {
	for output, shown := range map[string]string{
		"Command blocked by PreToolUse hook: not here":                           "Command blocked by PreToolUse hook: not here",
		"approval policy is Never; reject command":                               "approval policy is Never; reject command",
		"Host: a\nWall time: 1 seconds\nProcess exited with code 2\nOutput:\nno": "no",
	} {
		var s script
		s.begin("t1")
		s.call("c1", "exec_command", `{"cmd":"make"}`)
		s.output("c1", output)
		s.end("t1")
		s.want(t, "userMessage t1", "commandExecution make failed "+shown, "end completed")
	}
}

func TestOnlyAShellIsTakenOffACommand(t *testing.T) {
	var s script
	s.begin("t1")
	s.call("c1", "shell", `{"command":["./deploy.sh","-c","production"]}`)
	s.call("c2", "shell", `{"command":["bash","-lc","echo $HOME"]}`)
	s.call("c3", "shell", `{"command":["powershell.exe","-NoProfile","-Command","ls $env:TEMP"]}`)
	s.end("t1")
	s.want(t, "userMessage t1", "commandExecution ./deploy.sh -c production inProgress", "commandExecution echo $HOME inProgress",
		"commandExecution ls $env:TEMP inProgress", "end completed")
}

func TestAForkHasNoResultThatCameAfterIt(t *testing.T) {
	dir := storetest.Recorded(t, "v0.177.4")
	const parent, fork = "01a2d658-d360-7640-843e-bf01faa90214", "01a2d658-d56c-77d2-96a4-00529443d22f"
	for id, want := range map[string]string{parent: "completed late", fork: "inProgress"} {
		if got := summarize(t, newReader(t, dir, firstRecentBytes), id)[1]; !strings.Contains(got, "sleep 1.5") || !strings.HasSuffix(got, want) {
			t.Errorf("thread %s has %q, want a command that is %s", id, got, want)
		}
	}
}

// Codex makes one item of all this reasoning, and a migration records it whole each time.
func TestReasoningStandsBetweenItsCalls(t *testing.T) {
	var s script
	var thoughts []string
	think := func(text string) {
		thoughts = append(thoughts, strconv.Quote(text))
		s.add(eventRecord(`"type":"agent_reasoning","text":"`+text+`"`),
			itemRecord("t1", `"type":"Reasoning","id":"r","summary_text":[`+strings.Join(thoughts, ",")+`]`))
	}
	s.begin("t1")
	for _, id := range []string{"a", "b", "c"} {
		think(id + "1")
		think(id + "2")
		s.call(id, "exec_command", `{"cmd":"`+id+`"}`)
		s.output(id, exited(""))
	}
	s.end("t1")
	s.want(t, "userMessage t1", "reasoning a1 a2", "commandExecution a completed", "reasoning b1 b2", "commandExecution b completed",
		"reasoning c1 c2", "commandExecution c completed", "end completed")
}

// Commands start, are polled and end in any turns, however far apart.
func TestLongCommandsAreShownOnceWhereTheyBegan(t *testing.T) {
	type command struct {
		turn, output string
		line         int // its place in want, and its session
	}
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 13))
		var (
			s       script
			want    []string
			running []*command
		)
		for n := range 3 + random.IntN(8) {
			turn := fmt.Sprint("t", n)
			s.begin(turn)
			want = append(want, "userMessage "+turn)
			for range random.IntN(4) {
				id := fmt.Sprint("call", len(s))
				if len(running) == 0 || random.IntN(3) == 0 {
					c := &command{turn: turn, output: "x", line: len(want)}
					running, want = append(running, c), append(want, "commandExecution job inProgress x")
					s.call(fmt.Sprint("job", c.line), "exec_command", `{"cmd":"job"}`)
					s.output(fmt.Sprint("job", c.line), stillRunning(c.line, "x"))
					continue
				}
				at := random.IntN(len(running))
				c := running[at]
				c.output += id
				s.call(id, "write_stdin", fmt.Sprintf(`{"session_id":%d,"chars":""}`, c.line))
				if random.IntN(2) == 0 {
					s.output(id, stillRunning(c.line, id))
					want[c.line] = "commandExecution job inProgress " + c.output
					continue
				}
				s.commandItem(c.turn, fmt.Sprint("job", c.line), "agent", "job", c.output)
				s.output(id, exited(id))
				want[c.line] = "commandExecution job completed " + c.output
				running = slices.Delete(running, at, at+1)
			}
			s.end(turn)
			want = append(want, "end completed")
		}
		s.want(t, want...)
	}
}

func TestOrdinalsThatJumpBackLoseNoTurn(t *testing.T) {
	var s script
	var want []string
	for n := range 40 {
		turn := fmt.Sprint("t", n)
		s.begin(turn)
		s.end(turn)
		want = append(want, "userMessage "+turn, "end completed")
	}
	r, id := s.write(t, "paginated")
	thread, err := r.list.Thread(t.Context(), id)
	check(t, err)
	path := r.home.Path(thread.File)
	recorded, err := os.ReadFile(path)
	check(t, err)
	damaged := string(recorded)
	for ordinal := 61; ordinal <= 120; ordinal++ {
		damaged = strings.Replace(damaged, fmt.Sprintf(`{"ordinal":%d,`, ordinal), fmt.Sprintf(`{"ordinal":%d,`, ordinal-60), 1)
	}
	check(t, os.WriteFile(path, []byte(damaged), 0o600))
	r.firstRecentBytes = 2000
	if diff := cmp.Diff(want, summarize(t, r, id)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
