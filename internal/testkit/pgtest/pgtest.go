// Package pgtest gives each test a database of its own, on one real
// PostgreSQL per test binary. It knows nothing of Heddle's schema.
//
//	func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }
//
// It uses an installed PostgreSQL, and downloads one only from a mirror that
// HEDDLE_POSTGRES_MIRROR names.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/heddle-run/heddle/internal/programs/localstack/postgres"
	"github.com/heddle-run/heddle/internal/testkit"
)

const dirPrefix = "heddle-pgtest-"

// shared is the test binary's server.
var shared struct {
	underMain atomic.Bool
	databases atomic.Int64

	once   sync.Once
	dir    string
	server *postgres.Server
	admin  *pgxpool.Pool
	err    error
}

// Main runs the tests, then stops the server if one of them started it.
func Main(m *testing.M) int {
	shared.underMain.Store(true)
	testkit.Parallel(5) // tests with a database wait for much of their time
	code := m.Run()
	if err := stopShared(); err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		return max(code, 1)
	}
	return code
}

// Wrap is Main for a caller that runs the tests and exits by itself:
//
//	testscript.Main(pgtest.Wrap(m), commands)
//
// The files are passed to KeepIfShort, once it is known that the process runs tests.
func Wrap(m *testing.M, keptIfShort ...string) interface{ Run() int } { return wrapped{m, keptIfShort} }

type wrapped struct {
	m           *testing.M
	keptIfShort []string
}

func (w wrapped) Run() int {
	KeepIfShort(w.keptIfShort...)
	return Main(w.m)
}

// URL makes an empty database, which is dropped when the test ends.
func URL(tb testing.TB) string {
	tb.Helper()
	return newDatabase(tb, createEmpty)
}

func createEmpty(name string) error {
	return administer(shared.admin, "CREATE DATABASE "+name+" TEMPLATE template0 STRATEGY file_copy")
}

func newName() string { return fmt.Sprintf("test_%d", shared.databases.Add(1)) }

func newDatabase(tb testing.TB, create func(name string) error) string {
	tb.Helper()
	if !shared.underMain.Load() {
		tb.Fatal("pgtest needs a TestMain that calls pgtest.Main or pgtest.Wrap")
	}
	skipUnlessKept(tb)
	shared.once.Do(startShared)
	mustHaveStarted(tb, shared.err)

	name := newName()
	if err := create(name); err != nil {
		tb.Fatalf("make the test's database: %v", err)
	}
	tb.Cleanup(func() {
		if err := administer(shared.admin, "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
			tb.Errorf("drop the test's database: %v", err)
		}
	})
	return shared.server.URL(name)
}

// Server starts a server for one test alone, which may stop, crash and restart
// it. Its database "postgres" is empty. It needs no Main.
func Server(tb testing.TB) *postgres.Server {
	tb.Helper()
	server, err := postgres.Start(tb.Context(), config(Folder(tb, tb.TempDir())))
	mustHaveStarted(tb, err)
	tb.Cleanup(server.Crash)
	return server
}

// Folder sets dir up as a server's, with nothing in it, and returns it.
func Folder(tb testing.TB, dir string) string {
	tb.Helper()
	testkit.SkipIfShort(tb, "it starts a PostgreSQL of its own")
	mustHaveStarted(tb, copyBlank(dir))
	return dir
}

// copyBlank takes a fifth of the time of initdb.
func copyBlank(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	blank, err := testkit.Common("postgres", dir, func(dir string) error {
		server, err := postgres.Start(context.Background(), config(dir))
		if err != nil {
			return err
		}
		return server.Stop()
	})
	if err != nil {
		return err
	}
	data := filepath.Join(dir, "data")
	return errors.Join(os.CopyFS(data, os.DirFS(filepath.Join(blank, "data"))), os.Chmod(data, 0o700))
}

func config(dir string) postgres.Config {
	mirror := os.Getenv("HEDDLE_POSTGRES_MIRROR")
	return postgres.Config{
		Dir:     dir,
		Mirror:  mirror,
		Offline: mirror == "",
		Settings: map[string]string{
			"fsync": "off", "full_page_writes": "off", "wal_init_zero": "off", "max_connections": "400", "shared_buffers": "32MB",
		},
	}
}

func mustHaveStarted(tb testing.TB, err error) {
	tb.Helper()
	if errors.Is(err, postgres.ErrNotInstalled) {
		testkit.Lacks(tb, "PostgreSQL", err)
	}
	if err != nil {
		tb.Fatal(err)
	}
}

func startShared() {
	removeAbandoned()
	shared.dir, shared.err = os.MkdirTemp("", dirPrefix)
	if shared.err == nil {
		shared.err = copyBlank(shared.dir)
	}
	if shared.err == nil {
		shared.server, shared.err = postgres.Start(context.Background(), config(shared.dir))
	}
	if shared.err == nil {
		shared.admin, shared.err = pgxpool.New(context.Background(), shared.server.URL("postgres"))
	}
}

func stopShared() error {
	var died error
	if shared.server != nil {
		shared.server.Crash() // the data is not worth a checkpoint
		died = shared.server.Err()
	}
	return errors.Join(died, os.RemoveAll(shared.dir))
}

// removeAbandoned deletes the folders of test binaries that were killed or
// panicked. A new folder is spared, since its owner may not have locked it yet.
func removeAbandoned() {
	dirs, _ := filepath.Glob(filepath.Join(os.TempDir(), dirPrefix+"*"))
	for _, dir := range dirs {
		if info, err := os.Lstat(dir); err == nil && info.IsDir() && time.Since(info.ModTime()) > time.Minute {
			_ = postgres.Remove(dir) // refused if it is in use, or another user's
		}
	}
}

func administer(pool *pgxpool.Pool, statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	if _, err := pool.Exec(ctx, statement); err != nil {
		return errors.Join(err, shared.server.Err())
	}
	return nil
}
