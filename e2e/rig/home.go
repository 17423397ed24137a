package rig

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/heddle-run/heddle/internal/localstack/postgres"
	"github.com/heddle-run/heddle/internal/testkit"
)

// Home is a HEDDLE_HOME.
type Home struct {
	Dir string
	// Env is what each command gets. A test may add to it.
	Env []string

	t testing.TB
}

// blankData makes a PostgreSQL's folder once. It has no schema, so each copy becomes an installation of its own.
var blankData = sync.OnceValues(func() (string, error) {
	dir, mirror := filepath.Join(scratch, "blank"), os.Getenv("HEDDLE_POSTGRES_MIRROR")
	server, err := postgres.Start(context.Background(), postgres.Config{Dir: dir, Mirror: mirror, Offline: mirror == ""})
	if err != nil {
		return "", err
	}
	return dir, server.Stop()
})

// EmptyHome makes a home with nothing in it, as a new user has.
func EmptyHome(tb testing.TB) *Home {
	tb.Helper()
	if _, err := blankData(); errors.Is(err, postgres.ErrNotInstalled) {
		testkit.Lacks(tb, "PostgreSQL", err) // rather than have the stack download one
	} else if err != nil {
		tb.Fatal(err)
	}
	dir := Dir(tb)
	return &Home{t: tb, Dir: dir, Env: []string{"HEDDLE_HOME=" + dir, "HEDDLE_LISTEN=" + FreeAddress()}}
}

// NewHome makes a home whose PostgreSQL is set up and holds nothing, which spares a test the slowest step.
func NewHome(tb testing.TB) *Home {
	tb.Helper()
	home := EmptyHome(tb)
	dir := filepath.Join(home.Dir, "postgres")
	if err := errors.Join(os.CopyFS(dir, os.DirFS(testkit.Must(blankData()))), os.Chmod(filepath.Join(dir, "data"), 0o700)); err != nil {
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
