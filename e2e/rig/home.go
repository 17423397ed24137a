package rig

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

// Home is a HEDDLE_HOME.
type Home struct {
	Dir string
	// Env is what each command gets. A test may add to it.
	Env []string

	t testing.TB
}

// NewHome makes a home whose PostgreSQL is set up and holds nothing, which spares a test the slowest step.
func NewHome(tb testing.TB) *Home {
	tb.Helper()
	dir := Dir(tb)
	pgtest.Folder(tb, filepath.Join(dir, "postgres"))
	return &Home{t: tb, Dir: dir, Env: []string{"HEDDLE_HOME=" + dir, "HEDDLE_LISTEN=" + FreeAddress()}}
}

// EmptyHome makes a home with nothing in it, as a new user has.
func EmptyHome(tb testing.TB) *Home {
	tb.Helper()
	home := NewHome(tb) // which skips the test where the stack would download PostgreSQL
	if err := os.RemoveAll(filepath.Join(home.Dir, "postgres")); err != nil {
		tb.Fatal(err)
	}
	return home
}

// WithoutDocker points the home's commands at an engine that is not there.
func (h *Home) WithoutDocker() *Home {
	h.Env = append(h.Env, "DOCKER_HOST=unix://"+filepath.Join(h.Dir, "absent.sock"))
	return h
}

// Heddle starts a command that finds or starts the local stack.
func (h *Home) Heddle(args ...string) *Process {
	h.t.Helper()
	return Start(h.t, "heddle", h.Env, args...)
}
