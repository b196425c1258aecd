package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A measure is one row of a table. Less is better in all of them.
type measure struct {
	name   string
	format func(float64) string
	// goal is how many times less ours is to need than the stock node, or 0.
	goal float64
}

// samples are one node's figures.
type samples map[*measure][]float64

func (s samples) add(m *measure, value float64) { s[m] = append(s[m], value) }

// repeat adds the times of so many requests.
func (s samples) repeat(m *measure, times int, request func(i int) (time.Duration, error)) error {
	for i := range times {
		took, err := request(i)
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		s.add(m, took.Seconds())
	}
	return nil
}

func (s samples) median(m *measure) float64 {
	sorted := slices.Sorted(slices.Values(s[m]))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (s samples) worst(m *measure) float64 { return slices.Max(s[m]) }

// timed gives a request's time as its caller sees it.
func timed(request func(i int) error) func(int) (time.Duration, error) {
	return func(i int) (time.Duration, error) {
		start := time.Now()
		err := request(i)
		return time.Since(start), err
	}
}

func printComparison(title string, rows []*measure, stock, ours samples) {
	columns := []string{"Measure", "Stock", "codex-node", "Ratio"}
	if slices.ContainsFunc(rows, func(m *measure) bool { return m.goal > 0 }) {
		columns = append(columns, "Goal", "Result")
	}
	printHeading(title, columns...)
	for _, m := range rows {
		if len(ours[m]) == 0 {
			continue
		}
		var theirs, ratio, goal, result string
		if m.goal > 0 {
			goal = fmt.Sprint(m.goal, "x")
		}
		if len(stock[m]) > 0 {
			times := stock.median(m) / ours.median(m)
			theirs, ratio = m.format(stock.median(m)), rounded(times)+"x"
			if math.IsInf(times, 0) {
				ratio = "" // ours used nothing at all
			}
			if m.goal > 0 {
				result = verdict(times >= m.goal)
			}
		}
		cells := []string{m.name, theirs, m.format(ours.median(m)), ratio, goal, result}
		printRow(cells[:len(columns)]...)
	}
}

func printHeading(title string, columns ...string) {
	fmt.Printf("\n## %s\n\n", title)
	printRow(columns...)
	fmt.Println("|---" + strings.Repeat("|--:", len(columns)-1) + "|")
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

func seconds(value float64) string {
	if value < 1 {
		return rounded(value*1000) + " ms"
	}
	return rounded(value) + " s"
}

func mebibytes(value float64) string { return rounded(value) + " MiB" }

// rounded keeps three digits, or all those before the point.
func rounded(value float64) string {
	decimals := 2 - math.Floor(math.Log10(max(value, 0.1)))
	return strconv.FormatFloat(value, 'f', int(max(decimals, 0)), 64)
}
