package doctorcmd

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/heddle-run/heddle/client"
)

func TestAControllersCommandIsRunOnlyOnAHostThatRunsItsWorkers(t *testing.T) {
	for _, checks := range []coderChecks{{}, {fromFolder: true}, {ownStack: true}, {runsWorkers: true}, {runsWorkers: true, runsProcesses: true}} {
		mark := filepath.Join(t.TempDir(), "ran")
		f := checks.checkTool(t.Context(), client.Worker{Coder: "claude", Command: []string{"sh", "-c", `touch "$0"`, mark}})
		if _, err := os.Stat(mark); (err == nil) != (checks.fromFolder || checks.ownStack || checks.runsProcesses) {
			t.Errorf("with %+v, the finding is %+v, and looking for the command's file gives %v", checks, f, err)
		}
	}
}
