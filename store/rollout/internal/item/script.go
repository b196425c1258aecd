package item

import (
	"slices"
	"strings"

	"codex-node/store/rawjson"
	"codex-node/store/rollout/internal/record"
)

// IsScript reports whether a call has Codex run JavaScript, from which newer models
// call all other tools.
func IsScript(call rawjson.Object) bool {
	return call.Get("name").Is("exec") && call.Get("input").IsString()
}

// script builds the item for such a call, for which Codex has none. Besides its results,
// records has the commands that it ran, where those are recorded. They are items of
// their own, so what the script only repeats of their output is left out.
func script(id rawjson.Value, records []record.Record) *rawjson.Builder {
	shown := map[string]bool{}
	for _, r := range records {
		if output := r.Get("item").Get("aggregated_output").Or(r.Get("aggregated_output")); output != nil {
			shown[strings.TrimSpace(output.Text())] = true
		}
	}
	var (
		o       outcome
		printed []string
	)
	for _, r := range records {
		if r.Kind != record.CallOutput {
			continue
		}
		// The first part has the status lines, and each other is something that the script printed.
		parts := textParts(r.Get("output"))
		o.addText(parts[0])
		parts[0], o.output = string(o.output), nil
		for _, part := range parts {
			printed = append(printed, withoutShown(part, shown))
		}
	}
	printed = slices.DeleteFunc(printed, func(text string) bool { return text == "" })
	return start("script", id).Raw("script", records[0].Get("input")).Text("status", o.status()).
		Text("output", strings.Join(printed, "\n")).Raw("durationMs", o.duration)
}

// textParts returns the one or more parts of a result, naming those that are images.
func textParts(output rawjson.Value) []string {
	var parts []string
	for part := range output.Elements() {
		if part.Get("image_url") != nil {
			parts = append(parts, "[image]")
		} else {
			parts = append(parts, part.Get("text").Text())
		}
	}
	if parts == nil {
		return []string{output.Text()}
	}
	return parts
}

// withoutShown returns what a script printed, or "" if a command shows the same. Where
// it printed a command's whole result, which is JSON, that is given as text.
func withoutShown(printed string, shown map[string]bool) string {
	var exitCode rawjson.Value
	if result := rawjson.Repair([]byte(printed)).Object(); result.Get("wall_time_seconds") != nil && result.Get("output").IsString() {
		printed, exitCode = result.Get("output").Text(), result.Get("exit_code")
	}
	if shown[strings.TrimSpace(printed)] {
		return ""
	}
	printed = strings.TrimRight(printed, "\r\n")
	if code, _ := exitCode.Int(); code != 0 {
		return strings.TrimPrefix(printed+"\n[exit code "+string(exitCode)+"]", "\n")
	}
	return printed
}
