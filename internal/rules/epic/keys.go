package epic

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// These keys are optional, so no other check would catch a misspelling of one.
var (
	verdictKeys = []string{"summary", "gaps", "structural"}
	gapKeys     = []string{"why", "acceptance", "type", "labels", "dependsOn"}
	findingKeys = []string{"why", "category", "labels"}
)

type object map[string]json.RawMessage

// UnmarshalJSON ignores unknown keys, but refuses one that resembles a known key, since its value would be lost.
func (v *Verdict) UnmarshalJSON(text []byte) error {
	type plain Verdict
	var top object
	var lists struct{ Gaps, Structural []object }
	for _, target := range []any{(*plain)(v), &top, &lists} {
		if err := json.Unmarshal(text, target); err != nil {
			return err
		}
	}
	for i, gap := range lists.Gaps {
		if err := gap.checkSpelling(gapKeys); err != nil {
			return problem.Under(err, "gaps", i)
		}
	}
	for i, finding := range lists.Structural {
		if err := finding.checkSpelling(findingKeys); err != nil {
			return problem.Under(err, "structural", i)
		}
	}
	return top.checkSpelling(verdictKeys)
}

// checkSpelling lets a key pass that differs only in case, since that one is read.
func (o object) checkSpelling(known []string) error {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		for _, name := range known {
			if !strings.EqualFold(key, name) && problem.Resembles(key, name) {
				return problem.Invalidf("unknown key %.60q (did you mean %q?)", key, name)
			}
		}
	}
	return nil
}
