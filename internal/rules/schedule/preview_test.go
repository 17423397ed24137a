package schedule_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/schedule"
)

func openTask(id string, labels []string, waitsFor ...string) *bead.Tracked {
	t := &bead.Tracked{Bead: bead.Bead{ID: id, Status: bead.Open, Type: bead.Task, Labels: labels}}
	for _, other := range waitsFor {
		t.Links = append(t.Links, bead.Link{Edge: bead.Edge{Target: other, Type: bead.Blocks}, Exists: true, Status: bead.Open})
	}
	t.Standing = t.Stand(false, t.Links)
	return t
}

func rehearse(policy dispatch.Policy, beads ...*bead.Tracked) (waves [][]string, left []dispatch.Note) {
	settings := dispatch.Settings{Dispatch: policy, Workers: map[string]peer.Worker{bead.DefaultWorker: {}}}
	preview := schedule.Rehearse(admit.Project{Settings: &settings, Now: now}, beads, func(string) bool { return true }, nil)
	for _, wave := range preview.Waves {
		var ids []string
		for _, note := range wave {
			ids = append(ids, note.ID)
		}
		waves = append(waves, ids)
	}
	return waves, preview.Left
}

func TestARehearsalHasTheWavesOfOfferingEveryReadyBeadInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		policy := policies.Draw(t, "policy")
		kinds := rapid.SliceOfN(labelSets, 1, 4).Draw(t, "footprints") // few, so that many beads share one
		var beads []*bead.Tracked
		for i := range rapid.IntRange(1, 25).Draw(t, "beads") {
			var waitsFor []string
			if other := rapid.IntRange(-i-1, i-1).Draw(t, "edge"); other >= 0 {
				waitsFor = []string{beads[other].ID}
			}
			beads = append(beads, openTask(fmt.Sprint("b", i), rapid.SampledFrom(kinds).Draw(t, "labels"), waitsFor...))
			beads[i].Priority = rapid.IntRange(0, 2).Draw(t, "priority")
		}

		// A pass offers no more of a lane once its first bead is refused. That shows only among readers, whom an offered writer keeps out.
		hasReaders := slices.ContainsFunc(kinds, func(labels []string) bool { return len(policy.Footprint(labels).Reads) > 0 })
		laneOf := map[string]admit.LockKey{}
		var want [][]string
		for done := []string{}; len(done) < len(beads); done = slices.Concat(want...) {
			checks, wave, refused := admit.New(dispatching(policy), nil, nil), []string{}, map[admit.LockKey]bool{}
			for _, b := range slices.SortedFunc(slices.Values(beads), func(a, b *bead.Tracked) int { return attempt.RankOf(a).Compare(attempt.RankOf(b)) }) {
				ready := !slices.Contains(done, b.ID) && (b.Links == nil || slices.Contains(done, b.Links[0].Target))
				if !ready || hasReaders && refused[laneOf[b.ID]] {
					continue
				}
				request, _ := attempt.Work.RequestFor(b)
				switch refusal := checks.Offer(request); {
				case !refusal.Refused():
					checks.Start(request)
					wave = append(wave, b.ID)
				case len(refusal.Keys) > 0:
					if !refusal.WaitsOn(laneOf[b.ID]) {
						laneOf[b.ID] = refusal.Keys[0]
					}
					refused[laneOf[b.ID]] = true
				}
			}
			want = append(want, wave)
		}
		got, left := rehearse(policy, beads...)
		if diff := cmp.Diff(want, got); diff != "" || len(left) > 0 {
			t.Fatalf("%sleft: %v", diff, left)
		}
	})
}

func TestARehearsalTakesManyBeadsThatShareAToken(t *testing.T) {
	beads := make([]*bead.Tracked, 30_000)
	for i := range beads {
		beads[i] = openTask(fmt.Sprint("b", i), []string{"fp:x", fmt.Sprint("fp:file", i/2)})
	}
	if waves, _ := rehearse(dispatch.Policy{}, beads...); len(waves) != len(beads) {
		t.Errorf("%d beads that conflict ran in %d waves", len(beads), len(waves))
	}
}

func TestARehearsalSaysWhyEachBeadIsLeft(t *testing.T) {
	running, failed := openTask("running", nil), openTask("failed", nil)
	running.Status, running.Peer = bead.InProgress, 1
	failed.Status, failed.Failure, failed.Hold.Kind = bead.Blocked, "exit code 2", bead.HoldFailed
	waves, left := rehearse(dispatch.Policy{}, running, openTask("next", nil, "running"),
		failed, openTask("held", nil, "failed"), openTask("stray", []string{"worker:nobody"}))

	if diff := cmp.Diff([][]string{{"running"}, {"next"}}, waves); diff != "" {
		t.Error(diff)
	}
	reasons := []string{"exit code 2", "waits for failed", `no worker "nobody"`}
	if !slices.EqualFunc(left, reasons, func(n dispatch.Note, reason string) bool { return strings.Contains(n.Reason, reason) }) {
		t.Errorf("left %v, want the reasons %q", left, reasons)
	}
}

func TestARehearsalLeavesABeadThatWantsAnotherKindOfAttempt(t *testing.T) {
	plan := openTask("plan", nil)
	plan.Type = bead.PlanType
	if waves, left := rehearse(dispatch.Policy{}, plan); len(waves) > 0 || len(left) != 1 || !strings.Contains(left[0].Reason, "not its own work") {
		t.Errorf("it has the waves %v, and leaves %v", waves, left)
	}
}
