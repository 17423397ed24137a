package queue_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/schedule"
	"github.com/heddle-run/heddle/internal/server/queue"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
	"github.com/heddle-run/heddle/migrations"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestAQueueThatWasAnalysedWhileEmptyIsNotScannedForWhatStarts(t *testing.T) {
	const entries, starts = 5000, 100
	ctx, url := t.Context(), pgtest.URL(t)
	testkit.Must(migrations.Up(ctx, url))
	database := testkit.Must(db.Open(ctx, url+"&pool_max_conns=1"))
	t.Cleanup(database.Close)
	exec := func(sql string) { testkit.Must(database.Pool().Exec(ctx, sql)) }
	number := func(sql string) (n int) {
		exec("SELECT pg_stat_force_next_flush()")
		if err := database.Pool().QueryRow(ctx, sql).Scan(&n); err != nil {
			t.Fatal(err)
		}
		return n
	}
	fill := fmt.Sprintf(`INSERT INTO queue (project_id, bead_id, kind, worker, waits_on, priority, since_us, number)
		SELECT 1, 'b-' || n, 'work', 'default', '', 2, n, 1 FROM generate_series(1, %d) n`, entries)
	for _, sql := range []string{"ALTER TABLE queue SET (autovacuum_enabled = false)", fill, "DELETE FROM queue", "ANALYZE queue", fill} {
		exec(sql)
	}
	var plan schedule.ProjectPlan
	for n := range starts {
		plan.Starts = append(plan.Starts, schedule.Start{Request: &attempt.Request{Rank: attempt.Rank{BeadID: fmt.Sprint("b-", n+1)}}})
	}

	const fetched = "SELECT idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'queue'"
	before := number(fetched)
	if err := database.WriteWithKeptPlans(ctx, func(tx *db.Tx) error { return queue.Apply(ctx, tx, 1, &plan) }); err != nil {
		t.Fatal(err)
	}
	if read, left := number(fetched)-before, number("SELECT count(*) FROM queue"); read > 2*starts || left != entries-starts {
		t.Errorf("taking out %d of %d entries read %d, and left %d", starts, entries, read, left)
	}
}
