package main

import (
	"fmt"
	"slices"
	"strings"
)

// The targets for fitout, beside those in scenarios.
const (
	maxRequests  = 30
	maxSlowdown  = 12
	memoryTarget = 400 << 20
)

// A series is the rounds of one tool on one workload.
type series struct {
	tool     tool
	workload workload
	results  []result
}

// seconds returns the median wall time.
func (s series) seconds(of scenario) float64 {
	var times []float64
	for _, r := range s.results {
		times = append(times, r.wall[of].Seconds())
	}
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}

// worst returns the highest counts of any round. Their targets are limits, which
// a median could hide a breach of.
func (s series) worst() (t traffic, peakRSS int64) {
	for _, r := range s.results {
		t.requests, t.writes = max(t.requests, r.traffic.requests), max(t.writes, r.traffic.writes)
		peakRSS = max(peakRSS, r.peakRSS)
	}
	return t, peakRSS
}

type report struct {
	controllers bool
	kubectl     series
	// small and large are fitout's. large has no results if it was left out.
	small, large series
}

func (r report) markdown(s setup) string {
	cluster := "API server only"
	if r.controllers {
		cluster = "with controllers and simulated nodes"
	}
	var out page
	out.linef("Machine: %s.", s.machine)
	out.linef("Versions: fitout %s built with %s, kubectl %s, Kubernetes %s (%s).",
		s.commit, s.goVersion, s.kubectl, r.small.results[0].serverVersion, cluster)
	out.linef("Rounds: %d. Times are medians; counts and memory are the highest seen.", len(r.small.results))
	r.writeComparison(&out)
	if len(r.large.results) > 0 {
		r.writeScaling(&out)
	}
	return strings.Join(out, "\n") + "\n"
}

func (r report) writeComparison(out *page) {
	out.linef("\n| %d objects | kubectl | fitout | Ratio | Target | Outcome |", r.small.workload.objects())
	out.linef("|---|--:|--:|--:|---|---|")
	for i := range scenarioCount {
		theirs, ours, target := r.kubectl.seconds(i), r.small.seconds(i), scenarios[i].target
		out.linef("| %s | %.2f s | %.2f s | %.3f | at most %g | %s |",
			scenarios[i].name, theirs, ours, ours/theirs, target, outcome(ours/theirs <= target))
	}
	theirs, _ := r.kubectl.worst()
	ours, _ := r.small.worst()
	out.linef("| no change: requests | %d | %d | | at most %d | %s |",
		theirs.requests, ours.requests, maxRequests, outcome(ours.requests <= maxRequests))
	out.linef("| no change: writes | %d | %d | | none | %s |", theirs.writes, ours.writes, outcome(ours.writes == 0))
}

func (r report) writeScaling(out *page) {
	out.linef("\n| %d objects | fitout | Multiple of %d objects | Target | Outcome |",
		r.large.workload.objects(), r.small.workload.objects())
	out.linef("|---|--:|--:|---|---|")
	for i := range scenarioCount {
		multiple := r.large.seconds(i) / r.small.seconds(i)
		out.linef("| %s | %.2f s | %.1f | at most %d | %s |",
			scenarios[i].name, r.large.seconds(i), multiple, maxSlowdown, outcome(multiple <= maxSlowdown))
	}
	_, rss := r.large.worst()
	memory := fmt.Sprintf("%d MiB", rss>>20)
	if maybeInherited(rss) {
		memory = "at most " + memory
	}
	out.linef("| peak RSS | %s | | under %d MiB | %s |", memory, memoryTarget>>20, outcome(rss < memoryTarget))
}

// A page is lines of text.
type page []string

func (p *page) linef(format string, args ...any) {
	*p = append(*p, fmt.Sprintf(format, args...))
}

func outcome(met bool) string {
	if met {
		return "met"
	}
	return "**MISSED**"
}
