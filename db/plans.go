package db

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Routine is Write for the transactions that every sync may run. Planning their
// few dozen statements takes longer than running them, so a connection keeps
// each one's plan until a table has doubled in size. Only statements whose best
// plan does not depend on their values belong in one.
func (d *DB) Routine(ctx context.Context, fn func(tx *Tx) error) error {
	return d.write(ctx, begin(readCommitted, Brisk, planOnce), func(tx *Tx) error {
		if err := d.keepPlans(ctx, tx); err != nil {
			return err
		}
		return fn(tx)
	})
}

// planning is a value of Postgres's plan_cache_mode.
type planning string

const (
	planEachTime planning = "force_custom_plan"
	planOnce     planning = "force_generic_plan"
)

// plans is what a connection that may keep plans remembers of them.
type plans struct{ tableSizes int }

// sizeReading is a result of TableSizes, which is the same on every connection.
type sizeReading struct {
	sum  int
	read time.Time
}

// sizesHold is too short for a table to grow by enough rows to matter, and long enough for a sync's next transaction.
const sizesHold = 10 * time.Millisecond

const plansKey = "plans"

// allowPlans lets a connection keep plans if it has a backend to itself. A pooler
// in transaction mode hands its backends from client to client, and gives itself
// away by the process id that it makes up for each.
func allowPlans(ctx context.Context, conn *pgx.Conn) error {
	pid, err := New(conn).BackendID(ctx)
	if err == nil && uint32(pid) == conn.PgConn().PID() {
		conn.PgConn().CustomData()[plansKey] = &plans{}
	}
	return err
}

func (d *DB) keepPlans(ctx context.Context, tx *Tx) error {
	kept, allowed := tx.inner.Conn().PgConn().CustomData()[plansKey].(*plans)
	if !allowed {
		return nil
	}
	tx.Queries = New(named{tx.inner})
	// A plan that was made for an empty table may read all of it for each row that it wants.
	sizes, err := d.measureTables(ctx, tx)
	if err != nil || sizes == kept.tableSizes {
		return err
	}
	if _, err := tx.inner.Exec(ctx, "DISCARD PLANS"); err != nil { // which sqlc cannot generate
		return err
	}
	kept.tableSizes = sizes
	return nil
}

func (d *DB) measureTables(ctx context.Context, tx *Tx) (int, error) {
	if last := d.sizes.Load(); last != nil && time.Since(last.read) < sizesHold {
		return last.sum, nil
	}
	read := time.Now()
	sum, err := tx.TableSizes(ctx)
	if err == nil {
		d.sizes.Store(&sizeReading{sum, read})
	}
	return sum, err
}

// named runs statements under a name, which is what Postgres keeps a plan for.
type named struct{ pgx.Tx }

func byName(args []any) []any { return append([]any{pgx.QueryExecModeCacheStatement}, args...) }

func (n named) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	return n.Tx.Exec(ctx, sql, byName(args)...)
}

func (n named) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return n.Tx.Query(ctx, sql, byName(args)...)
}

func (n named) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return n.Tx.QueryRow(ctx, sql, byName(args)...)
}
