package schedule_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
)

var (
	policies = rapid.Custom(func(t *rapid.T) dispatch.Policy {
		return dispatch.Policy{
			Areas: map[string][]string{"xy": {"x", "y"}}, Resources: map[string]int{"pair": 2},
			SerialWithoutFootprint: rapid.Bool().Draw(t, "serial"), Width: rapid.IntRange(0, 4).Draw(t, "width"),
		}
	})
	labelSets = rapid.SliceOfNDistinct(rapid.SampledFrom([]string{
		"fp:x", "fp:y", "fp:z", "fp:read:x", "fp:read:y", "fp:read:z", "area:xy", "area:z", "res:one", "res:pair",
	}), 0, 3, rapid.ID)

	// The rule once more, as tables, for those labels.
	writes = map[string][]string{"x": {"fp:x", "area:xy"}, "y": {"fp:y", "area:xy"}, "z": {"fp:z", "area:z"}}
	units  = map[string]int{"res:one": 1, "res:pair": 2}
)

func hasAny(labels []string, wanted ...string) bool {
	return slices.ContainsFunc(labels, func(label string) bool { return slices.Contains(wanted, label) })
}

// clash says why beads with these labels may not all run at once, or "".
func clash(policy *dispatch.Policy, beads [][]string) string {
	count := func(match func(labels []string) bool) int {
		return len(slices.DeleteFunc(slices.Clone(beads), func(labels []string) bool { return !match(labels) }))
	}
	for token, writing := range writes {
		writers := count(func(labels []string) bool { return hasAny(labels, writing...) })
		users := count(func(labels []string) bool { return hasAny(labels, writing...) || hasAny(labels, "fp:read:"+token) })
		if writers > 0 && users > 1 {
			return "they share " + token
		}
	}
	for resource, limit := range units {
		if count(func(labels []string) bool { return hasAny(labels, resource) }) > limit {
			return "too many use " + resource
		}
	}
	bare := func(labels []string) bool {
		return !slices.ContainsFunc(labels, func(label string) bool { return units[label] == 0 })
	}
	if policy.SerialWithoutFootprint && count(bare) > 1 {
		return "several have no footprint"
	}
	return ""
}

// overtakes reports whether a bead reads a token that one of those waiting ahead of it writes.
func overtakes(labels []string, ahead [][]string) bool {
	for token, writing := range writes {
		if hasAny(labels, "fp:read:"+token) && hasAny(slices.Concat(ahead...), writing...) {
			return true
		}
	}
	return false
}

func TestConflictingFootprintsNeverOverlapAndNothingElseWaits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		policy := policies.Draw(t, "policy")
		policy.Width = 0
		queue := rapid.SliceOfN(labelSets, 1, 20).Draw(t, "beads")
		running := map[string][]string{}
		for started := 0; len(queue) > 0; {
			var holders []admit.Holder
			for id, labels := range running {
				holders = append(holders, admit.Holder{BeadID: id, Kind: attempt.Work, Footprint: policy.Footprint(labels)})
			}
			checks := admit.New(dispatching(policy), nil, holders)
			var waiting [][]string
			for _, labels := range queue {
				id := fmt.Sprint("b", started)
				request := &attempt.Request{Rank: attempt.Rank{BeadID: id}, Kind: attempt.Work, Labels: labels}
				obstacles := checks.Check(request).Obstacles
				conflict := clash(&policy, append(slices.Collect(maps.Values(running)), labels))
				switch admitted := !checks.Offer(request).Refused(); {
				case admitted != (len(obstacles) == 0):
					t.Fatalf("%q: admitted is %t, and the obstacles are %v", labels, admitted, obstacles)
				case admitted && conflict != "":
					t.Fatalf("%q started beside %q, though %s", labels, running, conflict)
				case admitted:
					checks.Start(request)
					running[id] = labels
					started++
				case conflict == "" && !overtakes(labels, waiting):
					t.Fatalf("%q waits beside %q and behind %q for no reason", labels, running, waiting)
				default:
					waiting = append(waiting, labels)
				}
			}
			queue = waiting
			delete(running, rapid.SampledFrom(slices.Sorted(maps.Keys(running))).Draw(t, "ends"))
		}
	})
}
