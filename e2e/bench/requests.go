package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"codex-node/agent/gatewaytest"
	"codex-node/e2e/bench/large"
)

// Each request here checks its answer, and returns the time from its sending to
// the arrival of the answer's last byte. That leaves out our own parsing.

// params has the parameters of all three catalog commands.
type params struct {
	ThreadID   string `json:"threadId,omitzero"`
	Limit      int    `json:"limit,omitzero"`
	Cursor     string `json:"cursor,omitzero"`
	SearchTerm string `json:"searchTerm,omitzero"`
}

func (s *session) start(command string, p params) *gatewaytest.Invoke {
	encoded, _ := json.Marshal(p) // its strings are from source or from decoded JSON
	return s.link.Start(command, string(encoded))
}

func (s *session) ask(command string, p params, answer any) (time.Duration, error) {
	if err := s.machine.commit(); err != nil {
		return 0, err
	}
	invoke := s.start(command, p)
	seen, err := invoke.Until(s.ctx, func(p gatewaytest.Progress) bool { return p.Done && p.Failure == nil })
	if err != nil {
		return 0, fmt.Errorf("%s %+v: %w", command, p, err)
	}
	return seen.At.Sub(invoke.Sent), json.Unmarshal(seen.Payload, answer)
}

// list also checks that our node shows which threads are active, and which wait.
// The stock node does not know of turns in other processes.
func (s *session) list(p params) (ids []string, next string, took time.Duration, err error) {
	var page struct {
		Sessions []struct {
			ThreadID string   `json:"threadId"`
			Status   string   `json:"status"`
			Flags    []string `json:"activeFlags"`
		} `json:"sessions"`
		NextCursor string `json:"nextCursor"`
	}
	took, err = s.ask(listCommand, p, &page)
	for _, row := range page.Sessions {
		ids = append(ids, row.ThreadID)
		doing := row.Flags
		if row.Status == "active" {
			doing = slices.Insert(doing, 0, row.Status)
		}
		if want := s.machine.doing(row.ThreadID); s.name == ourName && strings.Join(doing, " ") != want {
			return nil, "", 0, fmt.Errorf("thread %s is %s %q, want %q", row.ThreadID, row.Status, row.Flags, want)
		}
	}
	return ids, page.NextCursor, took, err
}

func sameThreads(got, want []string) error {
	if !slices.Equal(got, want) {
		return fmt.Errorf("the list has %d threads, from %q; want %d, from %q", len(got), got[:min(len(got), 3)], len(want), want[:min(len(want), 3)])
	}
	return nil
}

const listRows = 50

func (s *session) firstPage() (time.Duration, error) {
	ids, _, took, err := s.list(params{Limit: listRows})
	if err != nil {
		return 0, err
	}
	return took, sameThreads(ids, s.home.Listed[:listRows])
}

// walk lists everything, as the Gateway does to open the oldest thread's terminal.
func (s *session) walk() (total time.Duration, err error) {
	var all []string
	for p := (params{Limit: 100}); ; {
		ids, next, took, err := s.list(p)
		if err != nil {
			return 0, err
		}
		all, total, p.Cursor = append(all, ids...), total+took, next
		if next == "" {
			return total, sameThreads(all, s.home.Listed)
		}
	}
}

// titleTerm returns a term that only that thread's title has.
func titleTerm(thread large.Small) string {
	term, _, _ := strings.Cut(strings.ToLower(large.SmallPrompt(thread.Number)), ":")
	return term
}

func (s *session) search(thread large.Small) (time.Duration, error) {
	ids, _, took, err := s.list(params{Limit: listRows, SearchTerm: titleTerm(thread)})
	if err != nil {
		return 0, err
	}
	return took, sameThreads(ids, []string{thread.ID})
}

// transcript reads a page, which must have the given texts, newest first.
func (s *session) transcript(thread, cursor string, texts ...string) (next string, took time.Duration, err error) {
	var page struct {
		Items []struct {
			Text string `json:"text"`
		} `json:"items"`
		NextCursor string `json:"nextCursor"`
	}
	took, err = s.ask(readCommand, params{ThreadID: thread, Cursor: cursor, Limit: 20}, &page)
	if err != nil {
		return "", 0, err
	}
	for _, item := range page.Items {
		if len(texts) > 0 && item.Text == texts[0] {
			texts = texts[1:]
		}
	}
	if len(texts) > 0 {
		return "", 0, fmt.Errorf("the transcript of %s lacks %q", thread, texts[0])
	}
	return page.NextCursor, took, nil
}

func (s *session) readSmall(thread large.Small) (time.Duration, error) {
	_, took, err := s.transcript(thread.ID, "", large.SmallReply, large.SmallPrompt(thread.Number))
	return took, err
}

const pageTurns = 20

type turnItem struct {
	Type    string `json:"type"`
	Text    string `json:"text"`
	Output  string `json:"aggregatedOutput"`
	Content []struct {
		Text string `json:"text"`
	} `json:"content"`
}

// turns reads the nth page of a long thread.
func (s *session) turns(thread large.Long, n int, cursor string) (next string, took time.Duration, err error) {
	var page struct {
		Data []struct {
			Items []turnItem `json:"items"`
		} `json:"data"`
		NextCursor string `json:"nextCursor"`
	}
	took, err = s.ask(turnsCommand, params{ThreadID: thread.ID, Cursor: cursor, Limit: pageTurns}, &page)
	if err != nil {
		return "", 0, err
	}
	if len(page.Data) != pageTurns {
		return "", 0, fmt.Errorf("page %d of %s has %d turns", n, thread.ID, len(page.Data))
	}
	for i, turn := range page.Data {
		number := thread.Turns - 1 - n*pageTurns - i
		if err := checkTurn(turn.Items, number, thread.OutputBytes); err != nil {
			return "", 0, fmt.Errorf("turn %d of %s: %w", number, thread.ID, err)
		}
	}
	return page.NextCursor, took, nil
}

func checkTurn(items []turnItem, number, outputBytes int) error {
	if len(items) == 0 || len(items[0].Content) == 0 || items[0].Content[0].Text != large.StepPrompt(number) {
		return errors.New("its prompt is wrong")
	}
	if items[len(items)-1].Text != large.StepReply {
		return errors.New("its reply is wrong")
	}
	for _, item := range items {
		// outputBytes counts the output as it is escaped, which adds less than a tenth.
		if item.Type == "commandExecution" && len(item.Output) < outputBytes*9/10 {
			return errors.New("its command's output is cut")
		}
	}
	return nil
}
