package rig

import (
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

// Home is a HEDDLE_HOME that has no data yet.
type Home struct {
	Dir string
	// Env is what each command gets. A test may add to it.
	Env []string

	t testing.TB
}

// NewHome makes one.
func NewHome(t testing.TB) *Home {
	t.Helper()
	pgtest.URL(t) // without an installed PostgreSQL, this skips the test, where the stack would download one
	dir := Dir(t)
	return &Home{t: t, Dir: dir, Env: []string{"HEDDLE_HOME=" + dir, "HEDDLE_LISTEN=" + FreeAddress()}}
}

// Heddle starts a command that finds or starts the local stack.
func (h *Home) Heddle(args ...string) *Process {
	h.t.Helper()
	return Start(h.t, "heddle", h.Env, args...)
}
