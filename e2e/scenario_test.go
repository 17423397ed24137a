package e2e

import (
	"path/filepath"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
)

func TestAScenarioWhosePeersCrashExits1(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, rig.Options{})
	cluster.StartAgent("host", 3)
	dir := rig.Folder(t, map[string]string{
		"crashes.yaml": `phases: [{action: join, count: 3, parallel: true, peer: {command: [sh, -c, "sleep 0.3; exit 2"]}}]`,
	})

	cluster.Heddle("run", filepath.Join(dir, "crashes.yaml")).Exits(1, "run 1 failed", "(3 failed)", "exit code 2")
	cluster.Heddle("runs", "watch", "1").Exits(1, "(3 failed)")
}
