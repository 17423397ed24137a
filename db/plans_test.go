package db_test

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
	"github.com/heddle-run/heddle/migrations"
)

// session is a migrated database with one connection, so that a test can see what it keeps.
type session struct {
	*db.DB
	t *testing.T
}

func newSession(t *testing.T, options string) session {
	t.Helper()
	url := pgtest.URL(t)
	testkit.Must(migrations.Up(t.Context(), url))
	s := session{testkit.Must(db.Open(t.Context(), url+"&pool_max_conns=1"+options)), t}
	t.Cleanup(s.Close)
	s.exec("SET plan_cache_mode = force_generic_plan; ALTER TABLE specs SET (autovacuum_enabled = false)")
	return s
}

func (s session) exec(sql string) { testkit.Must(s.Pool().Exec(s.t.Context(), sql)) }

func (s session) column(sql string) []string {
	return testkit.Must(pgx.CollectRows(testkit.Must(s.Pool().Query(s.t.Context(), sql)), pgx.RowTo[string]))
}

func (s session) readSpecs() {
	s.t.Helper()
	if err := s.WriteWithKeptPlans(s.t.Context(), func(tx *db.Tx) error {
		_, err := tx.SpecGet(s.t.Context(), []string{"a"})
		return err
	}); err != nil {
		s.t.Fatal(err)
	}
}

// keptPlans gives the first line, with its costs, of each plan that is kept for readSpecs.
func (s session) keptPlans() []string {
	names := s.column("SELECT name FROM pg_prepared_statements WHERE statement LIKE '-- name: SpecGet %'")
	return lists.Map(names, func(name string) string { return s.column("EXPLAIN EXECUTE " + name + "('{a}')")[0] })
}

// Not in parallel: other tests' migrations can flood the server's queue of invalidations, which drops every kept plan.
func TestAConnectionKeepsItsPlansUntilATableHasGrown(t *testing.T) {
	s := newSession(t, "")
	s.readSpecs()
	first := s.keptPlans()
	if len(first) != 1 {
		t.Fatalf("kept %q, want one plan", first)
	}
	s.exec("INSERT INTO specs SELECT n::text, '' FROM generate_series(1, 20000) n")
	if got := s.keptPlans(); got[0] != first[0] {
		t.Fatalf("Postgres itself changed the plan from %q to %q", first, got)
	}
	testkit.Eventually(t, func() error {
		s.readSpecs()
		if s.keptPlans()[0] == first[0] {
			return fmt.Errorf("the plan for the empty table is still kept: %q", first)
		}
		return nil
	})
}

func TestAReadWithNoTransactionUsesIndexesWithOrWithoutADirectConnection(t *testing.T) {
	t.Parallel()
	for options, wantKept := range map[string]int{"": 1, "&default_query_exec_mode=cache_describe": 0} {
		s := newSession(t, options)
		s.exec("INSERT INTO specs VALUES ('a', ''); ANALYZE specs") // one row, which the planner would rather scan for
		scans := func() string {
			s.exec("SELECT pg_stat_force_next_flush()")
			return s.column("SELECT seq_scan::text FROM pg_stat_user_tables WHERE relname = 'specs'")[0]
		}
		before := scans()
		var specs []*db.Spec
		err := s.ReadNoTx(t.Context(), func(q *db.Queries) (err error) {
			specs, err = q.SpecGet(t.Context(), []string{"a"})
			return err
		})
		if after, kept := scans(), s.keptPlans(); err != nil || len(specs) != 1 || after != before || len(kept) != wantKept {
			t.Errorf("with %q it read %d rows (%v), went from %s scans to %s, and kept %q", options, len(specs), err, before, after, kept)
		}
	}
}

func TestAModeInTheURLKeepsStatementsUnnamed(t *testing.T) {
	t.Parallel()
	s := newSession(t, "&default_query_exec_mode=cache_describe")
	s.readSpecs()
	if got := s.keptPlans(); len(got) > 0 {
		t.Errorf("kept %q, want nothing", got)
	}
}
