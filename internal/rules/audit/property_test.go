package audit_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/audit"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/schedule"
)

// drawTasks draws tasks that have some of the labels, and wait only for earlier ones.
func drawTasks(t *rapid.T, most int, labels ...string) audit.Input {
	var lines []string
	for i := range rapid.IntRange(1, most).Draw(t, "beads") {
		words := append([]string{fmt.Sprint("b", i)}, rapid.SliceOfNDistinct(rapid.SampledFrom(labels), 0, 3, rapid.ID).Draw(t, "labels")...)
		if i > 0 {
			for _, back := range rapid.SliceOfNDistinct(rapid.IntRange(1, i), 0, min(i, 2), rapid.ID).Draw(t, "edges") {
				words = append(words, fmt.Sprint(">b", i-back))
			}
		}
		lines = append(lines, strings.Join(words, " "))
	}
	in := input(strings.Join(lines, ","))
	for i := range in.Beads {
		in.Beads[i].Priority = rapid.IntRange(0, 2).Draw(t, "priority")
	}
	in.Settings.Workers, in.Settings.Dispatch.Resources = map[string]peer.Worker{bead.DefaultWorker: {}}, map[string]int{"gpu": 2}
	return in
}

// Readers are left out: a dry run lets any refused writer keep them waiting, and a pass only one at the head of its lane.
func TestTheWavesAreThoseOfADryRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := drawTasks(t, 30, "fp:x", "fp:y", "fp:z", "res:gpu")
		dryRun := schedule.Rehearse(admit.Project{Settings: in.Settings, Now: now}, bead.Track(in.Beads, nil, nil), func(string) bool { return true }, nil)
		if got, want := waves(audit.Run(in).Shape.Waves), waves(dryRun.Waves); got != want {
			t.Fatalf("the waves are %s, want %s", got, want)
		}
	})
}

func TestWavesAndConflictsAgreeWithComparingEveryPair(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		in := drawTasks(t, 12, "fp:x", "fp:y", "fp:read:x", "fp:read:y")
		report, policy := audit.Run(in), &in.Settings.Dispatch
		waveOf, listed := map[string]int{}, []string{}
		for i, wave := range report.Shape.Waves {
			for _, n := range wave {
				waveOf[n.ID] = i + 1
			}
		}
		for _, f := range report.Findings {
			listed = append(listed, f.BeadIDs()...)
		}
		upstream, unordered := map[string][]string{}, map[string]bool{}
		for i, b := range in.Beads {
			for _, e := range b.Edges {
				upstream[b.ID] = slices.Concat(upstream[b.ID], upstream[e.Target], []string{e.Target})
			}
			for _, earlier := range in.Beads[:i] {
				ordered, conflict := slices.Contains(upstream[b.ID], earlier.ID), admit.Conflict(policy, policy.Footprint(earlier.Labels), policy.Footprint(b.Labels))
				if ordered && waveOf[earlier.ID] >= waveOf[b.ID] || conflict && waveOf[earlier.ID] == waveOf[b.ID] {
					t.Fatalf("%s and %s are misplaced in %s", earlier.ID, b.ID, waves(report.Shape.Waves))
				}
				if conflict && !ordered {
					unordered[earlier.ID], unordered[b.ID] = true, true
				}
			}
		}
		if len(waveOf) != len(in.Beads) || len(report.Shape.Chain) != len(report.Shape.Waves) {
			t.Fatalf("the shape is incomplete: %+v", report.Shape)
		}
		if (len(listed) > 0) != (len(unordered) > 0) || slices.ContainsFunc(listed, func(id string) bool { return !unordered[id] }) {
			t.Fatalf("found %q, and these conflict with no order: %v", findings(report), unordered)
		}
	})
}

func TestOneMissingEdgeIsFoundInALongChain(t *testing.T) {
	lines := []string{"b000 fp:x"}
	for i := 1; i < 300; i++ {
		lines = append(lines, fmt.Sprintf("b%03d fp:x >b%03d", i, i-1))
	}
	lines[200], lines[201] = "b200 fp:x >b198", "b201 fp:x >b199 >b200"
	if got := findings(audit.Run(input(strings.Join(lines, ",")))); got != "conflict: b199 b200" {
		t.Errorf("found %q", got)
	}
}

// BenchmarkAudit audits 100,000 open beads, in the shapes that would make a simpler audit quadratic.
func BenchmarkAudit(b *testing.B) {
	const n = 100_000
	random := rand.New(rand.NewPCG(1, 1))
	for _, shape := range []struct {
		name  string
		words func(i int) string
	}{
		{"epics", func(i int) string {
			if i%100 == 0 {
				return "type=epic"
			}
			return fmt.Sprintf("^b%d fp:t%d", i/100*100, random.IntN(1000))
		}},
		{"chain", func(i int) string { return fmt.Sprintf(">b%d fp:t%d", i+1, random.IntN(1000)) }},
		{"one-token", func(i int) string { return fmt.Sprintf("fp:t%d fp:all", i) }},
		{"two-tokens", func(int) string { return fmt.Sprintf("fp:t%d fp:t%d", random.IntN(1000), random.IntN(1000)) }},
		{"few-tokens", func(int) string {
			return fmt.Sprintf("fp:t%d fp:t%d fp:read:t%d", random.IntN(20), random.IntN(20), random.IntN(20))
		}},
		{"hub", func(int) string { return "" }},
	} {
		b.Run(shape.name, func(b *testing.B) {
			in := audit.Input{Settings: &dispatch.Settings{}, Now: now}
			last := parse(fmt.Sprint("b", n))
			for i := range n {
				in.Beads = append(in.Beads, parse(fmt.Sprintf("b%d %s", i, shape.words(i))))
				if shape.name == "hub" {
					last.Edges = append(last.Edges, bead.Edge{Target: in.Beads[i].ID, Type: bead.Blocks})
				}
			}
			in.Beads = append(in.Beads, last)
			for b.Loop() {
				audit.Run(in)
			}
		})
	}
}
