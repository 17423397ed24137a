package dockertest

import (
	"path/filepath"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
)

// StaticHeddle returns a build of heddle that an agent can give to containers as bd.
func StaticHeddle(tb testing.TB) string {
	tb.Helper()
	testkit.SkipIfShort(tb, "it builds a program")
	dir, err := testkit.Programs("linux", tb.TempDir())
	if err != nil {
		tb.Fatal(err)
	}
	return filepath.Join(dir, "heddle")
}
