package e2e

import (
	"path/filepath"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
)

func TestAScenarioThatNoLocalAgentCanRunExits2(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	dir := rig.Folder(t, map[string]string{
		"s.yaml": `phases: [{action: join, count: 1, agentLabels: [nope], peer: {command: ["true"]}}]`,
	})

	noTick(t, home.Heddle("run", filepath.Join(dir, "s.yaml")).Exits(2, "Needs a person", "the label nope", "Run 1 is stuck", "It is stopped now"))
	home.Heddle("runs", "show", "1").Exits(0, "canceled")
}
