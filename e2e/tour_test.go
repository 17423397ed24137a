package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestTheTourWithCurlPrintsWhatTheManualSays(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"curl", "jq"} {
		if _, err := exec.LookPath(program); err != nil {
			testkit.Lacks(t, program, err)
		}
	}
	var script, want strings.Builder
	// The examples of the reference page continue from those of the guide.
	pages := string(testkit.Must(os.ReadFile("../docs/guides/api.md"))) + string(testkit.Must(os.ReadFile("../docs/api.md")))
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(pages, -1) {
		for line := range strings.Lines(block[1]) {
			if command, ok := strings.CutPrefix(line, "$ "); ok {
				script.WriteString(command)
			} else {
				want.WriteString(line)
			}
		}
	}
	c := rig.NewCluster(t, rig.Options{})
	c.StartAgent("host", 1)
	shell := exec.CommandContext(t.Context(), "sh", "-e", "-c", script.String())
	shell.Env = append(os.Environ(), "HEDDLE_URL="+c.Replicas[0].URL, "HEDDLE_TOKEN="+c.Token)
	got, err := shell.CombinedOutput()
	if diff := cmp.Diff(want.String(), string(got)); err != nil || diff != "" || want.Len() == 0 {
		t.Errorf("the tour ended with %v (-manual +printed):\n%s", err, diff)
	}
}
