// Package e2e tests Heddle from the outside, as built programs.
package e2e

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// printed waits for a command that was given --json, and returns its result.
func printed[T any](t *testing.T, command *rig.Process, exitCode int) (result T) {
	t.Helper()
	if err := json.Unmarshal([]byte(command.Exits(exitCode).Stdout()), &result); err != nil {
		t.Fatalf("%s did not print JSON: %v", command, err)
	}
	return result
}
