package pgtest_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Wrap(m).Run()) }

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn := testkit.Must(pgx.Connect(t.Context(), url))
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func TestEachDatabaseStartsEmpty(t *testing.T) {
	t.Parallel()
	for range 2 {
		if _, err := connect(t, pgtest.URL(t)).Exec(t.Context(), "CREATE TABLE beads ()"); err != nil {
			t.Fatal(err)
		}
	}
}

func TestCopiesOfATemplateAreRenewedAndShareNoWrites(t *testing.T) {
	t.Parallel()
	template := pgtest.Template{Renew: "UPDATE counter SET n = n + 1", SetUp: func(url string) error {
		conn := connect(t, url)
		_, err := conn.Exec(t.Context(), "CREATE TABLE counter AS SELECT 0 AS n")
		return errors.Join(err, conn.Close(t.Context()))
	}}
	for want := 1; want <= 2; want++ {
		var got int
		if err := connect(t, template.URL(t)).QueryRow(t.Context(), "DELETE FROM counter RETURNING n").Scan(&got); err != nil || got != want {
			t.Errorf("copy %d has %d (%v)", want, got, err)
		}
	}
}

func TestADatabaseIsDroppedEvenWithASessionOpen(t *testing.T) {
	t.Parallel()
	var url string
	t.Run("user", func(inner *testing.T) {
		url = pgtest.URL(inner)
		connect(t, url)
	})
	if url == "" {
		t.Skip("the inner test had no PostgreSQL")
	}
	_, err := pgx.Connect(t.Context(), url)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != pgerrcode.InvalidCatalogName {
		t.Fatalf("connecting after the test gave %v, want no such database", err)
	}
}

func TestAPanickingTestBinaryLeavesNothingForLong(t *testing.T) {
	t.Parallel()
	const role = "HEDDLE_TEST_PGTEST_PANICS"
	if os.Getenv(role) != "" {
		pgtest.URL(t)
		go panic("on purpose")
		select {}
	}
	if runtime.GOOS != "linux" {
		t.Skip("only Linux ends a child with its parent")
	}
	pgtest.URL(t) // skips where there is no PostgreSQL
	tmp := t.TempDir()
	run := func(test string, env ...string) string {
		cmd := exec.Command(testkit.Must(os.Executable()), "-test.run", test)
		cmd.Env = append(append(os.Environ(), "TMPDIR="+tmp), env...)
		out, _ := cmd.CombinedOutput()
		return string(out)
	}

	out := run(t.Name(), role+"=1")
	abandoned := testkit.Must(filepath.Glob(filepath.Join(tmp, "*")))
	if !strings.Contains(out, "panic: on purpose") || len(abandoned) != 1 {
		t.Fatalf("it left %v, and said:\n%s", abandoned, out)
	}
	testkit.Eventually(t, func() error {
		if _, err := os.Stat(filepath.Join(abandoned[0], "data", "postmaster.pid")); err == nil {
			return errors.New("the server outlives its test binary")
		}
		return nil
	})

	longAgo := time.Now().Add(-time.Hour)
	if err := os.Chtimes(abandoned[0], longAgo, longAgo); err != nil {
		t.Fatal(err)
	}
	out = run("TestEachDatabaseStartsEmpty")
	if left := testkit.Must(os.ReadDir(tmp)); len(left) > 0 {
		t.Errorf("the next run left %v, and said:\n%s", left, out)
	}
}

func TestATestsOwnServerCanCrashAlone(t *testing.T) {
	t.Parallel()
	onShared := connect(t, pgtest.URL(t))
	own := pgtest.Server(t)
	own.Crash()
	if err := errors.Join(onShared.Ping(t.Context()), own.Restart(t.Context())); err != nil {
		t.Fatal(err)
	}
	connect(t, own.URL("postgres"))
}
