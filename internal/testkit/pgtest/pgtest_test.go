package pgtest_test

import (
	"context"
	"errors"
	"os"
	"testing"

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
