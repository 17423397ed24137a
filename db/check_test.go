package db_test

import (
	"errors"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestACheckOfAHealthyDatabaseKeepsItsConnection(t *testing.T) {
	t.Parallel()
	s := newSession(t, "")
	before := s.column("SELECT pg_backend_pid()::text")
	for range 5 {
		if err := s.Check(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if after := s.column("SELECT pg_backend_pid()::text"); after[0] != before[0] {
		t.Errorf("the session changed from %s to %s", before, after)
	}
}

func TestALimitOnTemporaryFilesIsNoTrouble(t *testing.T) {
	t.Parallel()
	if err := newSession(t, "&temp_file_limit=0").Check(t.Context()); err != nil {
		t.Error(err)
	}
}

// No write or check saw the database while it was read-only.
func TestAWriteSucceedsThoughItsSessionStayedReadOnly(t *testing.T) {
	t.Parallel()
	d, _ := twoReplicas(t)
	for _, conn := range d.Pool().AcquireAllIdle(t.Context()) {
		testkit.Must(conn.Exec(t.Context(), "SET default_transaction_read_only = on"))
		conn.Release()
	}
	if err := d.WriteWithKeptPlans(t.Context(), lockFleet(t.Context())); err != nil {
		t.Error(err)
	}
}

func TestARefusedWriteStandsUntilATransactionHasWritten(t *testing.T) {
	t.Parallel()
	s := newSession(t, "")
	write := func(outcome func(*db.Tx) error) error { return s.Write(t.Context(), db.Short, outcome) }
	refusal := write(func(*db.Tx) error { return &pgconn.PgError{Code: pgerrcode.DiskFull} })
	if err := write(func(*db.Tx) error { return nil }); err != nil || !db.IsTrouble(refusal) || !db.IsTrouble(s.Check(t.Context())) {
		t.Errorf("the check passes after %v, and an empty transaction that gave %v", refusal, err)
	}
	if err := errors.Join(write(lockFleet(t.Context())), s.Check(t.Context())); err != nil {
		t.Error(err)
	}
}

func TestOnlyWhatLiesWithTheDatabaseIsTrouble(t *testing.T) {
	t.Parallel()
	s := newSession(t, "")
	for condition, want := range map[string]bool{
		"disk_full": true, "read_only_sql_transaction": true, "io_error": true, "out_of_memory": true,
		"unique_violation": false, "query_canceled": false,
	} {
		if _, err := s.Pool().Exec(t.Context(), "DO 'BEGIN RAISE "+condition+"; END'"); err == nil || db.IsTrouble(err) != want {
			t.Errorf("IsTrouble(%v) is not %t", err, want)
		}
	}
}
