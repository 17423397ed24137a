package contract

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
)

// .ci/run compares openapi.yaml with baseline.yaml. This test checks that the comparison's settings catch what they
// must.
func TestOasdiffRefusesABreakAndAllowsAnAddition(t *testing.T) {
	t.Parallel()
	const optionalField = "        trouble: {type: string, description: Why it is unfit or backed off.}\n"
	for _, change := range []struct{ name, passage, replacement, refusal string }{
		{"a new field", optionalField, optionalField + "        colour: {type: string}\n", ""},
		{"a field gone from a reply", optionalField, "", "response-optional-property-removed"},
		{"a new value in a reply", "enum: [online, offline]", "enum: [online, offline, asleep]", "response-property-enum-value-added"},
		{"a moved route", "  /overview:", "  /summary:", "api-path-removed-without-deprecation"},
		{"a renamed operation", "operationId: getOverview", "operationId: getSummary", "api-operation-id-removed"},
		{"a renamed parameter", "name: stopPeers,", "name: stop,", "request-parameter-removed"},
	} {
		t.Run(change.name, func(t *testing.T) {
			revision := filepath.Join(t.TempDir(), "openapi.yaml")
			rig.Write(t, revision, string(altered(t, change.passage, change.replacement)))
			out, err := exec.CommandContext(t.Context(), "go", "tool", "oasdiff", "breaking", "../../openapi.yaml", revision).CombinedOutput()
			if (err != nil) != (change.refusal != "") || !strings.Contains(string(out), change.refusal) {
				t.Errorf("oasdiff ended with %v, want the refusal %q:\n%s", err, change.refusal, out)
			}
		})
	}
}
