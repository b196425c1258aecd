package screen

import "testing"

func TestReport(t *testing.T) {
	state := func(body string) string { return "\x1b]7501;" + body + "\x1b\\" }
	for output, want := range map[string]Report{
		"plain text":                                                      {},
		"\x1b]0;one\a\x1b]2;two\x1b\\":                                    {Titled: true, Title: "two"},
		"\x1b]0;one\a\x1b]0;\a":                                           {Titled: true},
		"\x1b]0;C:\\bin\\codex.EXE\a":                                     {},
		state("state=working:app=codex"):                                  {State: Working},
		state("state=working") + state("state=done:app=codex"):            {State: Idle},
		state("state=blocked:app=codex:kind=permission"):                  {State: AwaitingPermission},
		state("kind=question:state=blocked"):                              {State: AwaitingAnswer},
		state("state=blocked:kind=newer"):                                 {State: AwaitingPermission},
		state("state=blocked:app=codex:kind=permission:id=startup/trust"): {State: Idle},
	} {
		for cut := range len(output) {
			var s Screen
			s.Observe([]byte(output[:cut]))
			s.Observe([]byte(output[cut:]))
			if got := s.Report(); got != want {
				t.Errorf("%q cut at %d: got %+v, want %+v", output, cut, got, want)
			}
		}
	}
}
