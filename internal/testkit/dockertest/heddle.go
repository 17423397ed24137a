package dockertest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
)

// StaticHeddle returns a build of heddle that an agent can give to containers as bd.
func StaticHeddle(tb testing.TB) string {
	tb.Helper()
	testkit.SkipIfShort(tb, "it builds a program")
	dir, err := testkit.Common("static", tb.TempDir(), func(dir string) error {
		build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", filepath.Join(dir, "heddle"), "github.com/heddle-run/heddle/cmd/heddle")
		build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building heddle: %w\n%s", err, out)
		}
		return nil
	})
	if err != nil {
		tb.Fatal(err)
	}
	return filepath.Join(dir, "heddle")
}
