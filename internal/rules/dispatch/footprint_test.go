package dispatch_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/internal/rules/dispatch"
)

func TestLabelsSayWhatABeadHolds(t *testing.T) {
	policy := dispatch.Policy{Areas: map[string][]string{"api": {"routes", "spec"}}}
	got := policy.Footprint([]string{"fp:a", "fp:read:b", "fp:src/c:d", "area:api", "area:db", "res:gpu", "res:gpu", "fp:", "fp", "bug", "worker:x"})
	want := dispatch.Footprint{Reads: []string{"b"}, Writes: []string{"a", "src/c:d", "routes", "spec", "db"}, Resources: []string{"gpu"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
