package audit_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/internal/rules/audit"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

func TestAnAuditNamesCausesAndLeavesTheRestAlone(t *testing.T) {
	type change = func(*audit.Input)
	workers := func(name string) change {
		return func(in *audit.Input) { in.Settings.Workers = map[string]peer.Worker{name: {}} }
	}
	scope := func(ids ...string) change {
		return func(in *audit.Input) { in.Scope = func(id string) bool { return slices.Contains(ids, id) } }
	}
	for _, c := range []struct {
		name, beads     string
		change          change
		findings, waves string
	}{
		{"a sound plan", "e type=epic no-validate, a ^e, b ^e >a, c >e, d >old, old status=closed", nil, "", "a d | b | c"},
		{"a feature", "f type=feature, a >f, b >a, c", nil, "undispatched_type!: f++", "c"},
		{"a feature that is dispatched", "f type=feature", func(in *audit.Input) { in.Settings.Dispatch.Types = []bead.Type{"feature"} }, "", "f"},
		{"a feature with children", "f type=feature, a ^f", nil, "", "a"},
		{"a feature with children and a dependent", "f type=feature, a ^f, b >f", nil, "never_closes!: f+", "a"},
		{"a wait for a feature's children", "f type=feature, a ^f, b ~f", nil, "", "a | b"},
		{"an empty epic", "e type=epic, a >e", nil, "empty_epic!: e+", ""},
		{"a finished epic", "e type=epic, a ^e status=closed, b >e", nil, "finished: e+", "b"},
		{"an epic with no validator", "e type=epic, a ^e, f type=epic >e, b ^f", nil, "needs_verdict: e+", "a | b"},
		{"an epic with a validator", "e type=epic >x, x, a ^e, b >e", func(in *audit.Input) { in.Settings.EpicValidation.Worker = "judge" }, "", "x | a | b"},
		{"a cycle", "a >b, b >a, c >b, d", nil, "cycle!: a b+", "d"},
		{"a cycle that a close has broken", "a >b, b >a status=closed", nil, "", "a"},
		{"prerequisites that are gone", "a >absent, e type=epic >dead, b ^e, dead status=tombstone", nil, "missing_dependency!: a e+", ""},
		{"an unreadable line", "a", func(in *audit.Input) { in.Beads[0].Unreadable = "labels" }, "unreadable!: a", ""},
		{"statuses", "a status=in_progress, b status=completed by=ann, c >b", nil, "unknown_status!: b+; unattended!: a", ""},
		{
			"several faults in one bead", "a type=feature status=in_progress worker:gpu, b type=feature status=review, c type=feature status=done", workers("default"),
			"undispatched_type!: a b; unknown_status!: b c; unknown_worker!: a; unattended!: a", "",
		},
		{"a fault behind a cycle", "a >b type=feature, b >a", nil, "cycle!: a b; undispatched_type!: a", ""},
		{"a running bead", "a fp:x, b status=in_progress fp:x", func(in *audit.Input) { in.Busy = map[string]bool{"b": true} }, "", "b | a"},
		{"an unknown worker", "a worker:gpu, b", workers("default"), "unknown_worker!: a", "b"},
		{"a project with no workers yet", "a worker:gpu", nil, "", "a"},
		{"a project with only a planner", "a", workers("planner"), "no_default_worker: a", "a"},
		{"beads for people", "a human, b by=ann, c status=deferred, d type=decision, e type=epic no-dispatch, f ^e type=feature", nil, "", ""},
		{"work behind a person", "a human, b >a, c status=in_progress by=ann, d >c", nil, "waits_for_person: a+", "b d"},
		{"an old claim", "a status=in_progress by=ann", func(in *audit.Input) { in.Now = now.AddDate(0, 1, 0) }, "stale_claim: a", ""},
		{"other tools' beads", "m type=molecule, a ^m, hidden, b >hidden", func(in *audit.Input) { in.Beads[2].Unlisted = true }, "", "a b"},
		{"a conflict", "a fp:x, b fp:read:x, c fp:read:y, d fp:read:y", nil, "conflict: a b", "a c d | b"},
		{"a conflict that is ordered through an epic", "e type=epic no-validate, a ^e fp:x, f type=epic >e, b ^f fp:x", nil, "", "a | b"},
		{"a misspelt area", "a area:api, b area:apii", func(in *audit.Input) { in.Settings.Dispatch.Areas = map[string][]string{"api": {"x"}} }, "unknown_area: b", "a b"},
		{"faults out of scope", "a, f type=feature", scope("a"), "", "a"},
		{"a fault out of scope that work waits for", "a >f, f type=feature", scope("a"), "waits_outside: f+", "a"},
		{"a stranded parent out of scope", "a ^e, e type=epic >absent", scope("a"), "waits_outside: e+", ""},
		{"limits of the fleet", "a, b", func(in *audit.Input) { in.Settings.Dispatch.Width = 1 }, "", "a b"},
		{"no footprints", "a, b", func(in *audit.Input) {
			in.Beads[0].Labels, in.Beads[1].Labels, in.Settings.Dispatch.SerialWithoutFootprint = nil, nil, true
		}, "no_footprint: a b", "a | b"},
		{"criteria", "a, b, c", func(in *audit.Input) {
			for i, text := range []string{"Raise the acceptance rate.", "", "Do it.\n\n## Acceptance Criteria\n- It works"} {
				in.Beads[i].AcceptanceCriteria, in.Beads[i].Description = "", text
			}
		}, "no_acceptance: b a", "a b c"},
	} {
		t.Run(c.name, func(t *testing.T) {
			in, untouched := input(c.beads), input(c.beads)
			if c.change != nil {
				c.change(&in)
				c.change(&untouched)
			}
			report := audit.Run(in)
			if got := findings(report); got != c.findings {
				t.Errorf("found %q, want %q", got, c.findings)
			}
			if got := waves(report.Shape.Waves); got != c.waves {
				t.Errorf("the waves are %q, want %q", got, c.waves)
			}
			if diff := cmp.Diff(untouched.Beads, in.Beads) + cmp.Diff(untouched.Settings, in.Settings); diff != "" {
				t.Errorf("the input changed: %s", diff)
			}
		})
	}
}

func TestTheChainSaysWhatEachBeadWaitedFor(t *testing.T) {
	shape := audit.Run(input("a, b >a fp:x, c >a fp:x, d >c res:db, e >c res:db, side")).Shape
	var steps []string
	for _, step := range shape.Chain {
		steps = append(steps, strings.TrimSpace(step.ID+" "+step.Shares))
	}
	if diff := cmp.Diff([]string{"a", "b", "c fp:x", "d", "e res:db"}, steps); diff != "" {
		t.Error(diff)
	}
	if shape.Width != 2 || !strings.Contains(shape.Bound, "2 of its 4 waits due to edges") {
		t.Errorf("the width is %d, and the bound %q", shape.Width, shape.Bound)
	}
}

func TestOnlyChangesThatCouldHaveRunAtOnceOverlap(t *testing.T) {
	in := input("a status=closed, b status=closed, c status=closed, d status=closed, e status=closed, f status=closed >e")
	for _, words := range [][]string{
		{"f", "one", "ordered.go"}, {"e", "two", "ordered.go"}, {"d", "same", "guarded.go"}, {"c", "same", "guarded.go"}, {"b", "web", "main.go"}, {"a", "db", "main.go"},
	} {
		in.Landed = append(in.Landed, audit.Landed{BeadID: words[0], Footprint: dispatch.Footprint{Writes: words[1:2]}, Files: words[2:]})
	}
	report := audit.Run(in)
	if got := findings(report); got != "overlap: b a" {
		t.Fatalf("found %q", got)
	}
	if got := report.Findings[0].Beads[0].Reason; got != "changed main.go (fp:web), as did a (fp:db)" {
		t.Errorf("the reason is %q", got)
	}
}

func TestACommandKeepsAnOddIDAsOneArgument(t *testing.T) {
	in := input("-it's type=feature")
	in.Project = "shop"
	if got, want := audit.Run(in).Findings[0].Commands[0], `heddle update --type task --project shop -- '-it'\''s'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAFindingsCommandsAreOneWayToFixIt(t *testing.T) {
	validator := func(in *audit.Input) { in.Settings.EpicValidation.Worker = "judge" }
	const features = "a type=feature, b type=feature, c type=feature, d type=feature, e type=feature, f type=feature"
	all := func(string) bool { return true }
	for _, c := range []struct {
		beads  string
		change func(*audit.Input)
		want   string
	}{
		{"a status=complete, b status=review, c status=completed", nil, "heddle close a c; heddle update b --status open"},
		{"a status=done >b, b", nil, "heddle close a --force"},
		{"e type=epic", nil, "heddle create TITLE --parent e"},
		{"e type=epic, a >e", nil, "heddle update a --parent e"},
		{"e type=epic, a ^e status=closed, f type=feature, b ^f status=closed", validator, "heddle epic backfill; heddle close f"},
		{
			features, func(in *audit.Input) { in.Scope, in.Epic = all, "top" },
			`heddle audit top --json | jq -r '.findings[] | select(.kind == "undispatched_type").beads[].id | @sh' | xargs heddle update --type task --`,
		},
		{features, func(in *audit.Input) { in.Scope = all }, "heddle update a b c d e --type task"},
	} {
		in := input(c.beads)
		if c.change != nil {
			c.change(&in)
		}
		if got := strings.Join(audit.Run(in).Findings[0].Commands, "; "); got != c.want {
			t.Errorf("%s: got %s, want %s", c.beads, got, c.want)
		}
	}
}
