package migrations_test

import (
	"cmp"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
	"github.com/heddle-run/heddle/migrations"
)

// A replica of release 995294c checks the schema's version only as it starts. One that is still up is stopped by the schema itself:
// each of its transactions that writes projects, beads, agents, peers or runs has to run one of these statements before it commits.
func TestAReplicaOfVersion2CannotWriteAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	const undefinedColumn, undefinedTable = "42703", "42P01"
	url, ctx := pgtest.URL(t), t.Context()
	if err := load(t, url, busyFixture); err != nil {
		t.Fatal(err)
	}
	conn := connect(t, url).PgConn()
	statements := strings.Split(string(testkit.Must(os.ReadFile("testdata/busy/fenced_statements.sql"))), "-- name: ")[1:]
	if len(statements) == 0 {
		t.Fatal("there is no statement")
	}
	prepare := func(statement string) (name string, err error) {
		_, err = conn.Prepare(ctx, "", "-- "+statement, nil)
		return strings.Fields(statement)[0], err
	}
	for _, statement := range statements {
		if name, err := prepare(statement); err != nil {
			t.Errorf("%s fails before the upgrade: %v", name, err)
		}
	}
	testkit.Must(migrations.Up(ctx, url))
	for _, statement := range statements {
		name, err := prepare(statement)
		refusal, refused := errors.AsType[*pgconn.PgError](err)
		if !refused || refusal.Code != undefinedColumn && refusal.Code != undefinedTable {
			t.Errorf("%s should name a column or a table that is gone, and gives %v", name, err)
		}
	}
}

func TestAnUpgradeKeepsWhatAnOlderReplicaCommitsWhileItWaits(t *testing.T) {
	t.Parallel()
	url, ctx := pgtest.URL(t), t.Context()
	if err := load(t, url, "testdata/00004_merging.sql"); err != nil {
		t.Fatal(err)
	}
	editing, watcher := testkit.Must(connect(t, url).Begin(ctx)), connect(t, url)
	testkit.Must(editing.Exec(ctx, "SELECT FROM projects FOR NO KEY UPDATE; UPDATE beads SET notes = 'late' WHERE id = 'next'"))
	ended := make(chan error, 1)
	go func() {
		_, err := migrations.Up(ctx, url)
		ended <- err
	}()
	testkit.Eventually(t, func() error {
		return watcher.QueryRow(ctx, "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'").Scan()
	})
	if err := cmp.Or(editing.Commit(ctx), <-ended); err != nil {
		t.Fatal(err)
	}
	timeless(t, url).Get(shop+"/beads/next").Has("notes", "late")
}
