package deploy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestSystemdFindsNothingWrongWithTheUnit(t *testing.T) {
	unit := string(testkit.Must(os.ReadFile(repository + "/deploy/systemd/agentd.service")))
	path := filepath.Join(rig.Dir(t), "agentd.service")
	if err := os.WriteFile(path, []byte(strings.Replace(unit, "/usr/local/bin/agentd", rig.Program(t, "agentd"), 1)), 0o644); err != nil {
		t.Fatal(err)
	}
	// systemd-analyze exits 0 for an unknown setting, and only prints a warning.
	if said := (shell{t: t}).run("sh", "-c", `systemd-analyze verify "$0" 2>&1`, path); said != "" {
		t.Error(said)
	}
}
