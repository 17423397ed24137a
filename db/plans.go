package db

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// WriteWithKeptPlans is Write for the transactions that every sync may run. Planning their
// few dozen statements takes longer than running them, so a connection keeps
// each one's plan until a table has doubled in size. Only statements whose best
// plan does not depend on their values belong in one.
func (d *DB) WriteWithKeptPlans(ctx context.Context, fn func(tx *Tx) error) error {
	return d.write(ctx, txOptions{readCommitted, Short, planOnce}, func(tx *Tx) (err error) {
		tx.Queries, err = d.keepingPlans(ctx, tx.inner.Conn())
		if err != nil {
			return err
		}
		return fn(tx)
	})
}

// ReadNoTx is WriteWithKeptPlans for short reads that need no common snapshot. On a direct
// connection they need no transaction either, which spares two round trips.
func (d *DB) ReadNoTx(ctx context.Context, fn func(q *Queries) error) error {
	var pooled bool
	err := d.borrow(func(conn *pgx.Conn) error {
		pooled = directOf(conn) == nil
		if pooled {
			return nil
		}
		q, err := d.keepingPlans(ctx, conn)
		if err != nil {
			return err
		}
		return fn(q)
	})
	if pooled {
		return d.WriteWithKeptPlans(ctx, func(tx *Tx) error { return fn(tx.Queries) })
	}
	return err
}

// planMode is a value of Postgres's plan_cache_mode.
type planMode string

const (
	planEachTime planMode = "force_custom_plan"
	planOnce     planMode = "force_generic_plan"
)

// settings returns the planner's settings, for a scope of LOCAL or SESSION.
//
// Tables here go from empty to large between two ANALYZEs, and plans made from
// the old statistics are ruinous. Every statement is written for an index, so
// the planner is held to index scans and nested loops.
func (p planMode) settings(scope string) string {
	return fmt.Sprintf(`
SET %[1]s enable_seqscan = off; SET %[1]s enable_bitmapscan = off; SET %[1]s enable_hashjoin = off; SET %[1]s enable_mergejoin = off;
SET %[1]s plan_cache_mode = %[2]s; SET %[1]s jit = off; SET %[1]s max_parallel_workers_per_gather = 0`, scope, p)
}

// direct is what a connection with a backend to itself remembers. Its session has the settings of planOnce.
type direct struct {
	plannedFor int // This is the result of TableSizes when the connection last discarded its plans.
}

const directKey = "direct"

// directOf returns nil for a connection whose session may not last.
func directOf(conn *pgx.Conn) *direct {
	found, _ := conn.PgConn().CustomData()[directKey].(*direct)
	return found
}

// markDirect finds out whether a connection has a backend to itself. A pooler in
// transaction mode hands its backends from client to client, and gives itself
// away by the process id that it makes up for each.
func markDirect(ctx context.Context, conn *pgx.Conn) error {
	pid, err := New(conn).BackendID(ctx)
	if err != nil || uint32(pid) != conn.PgConn().PID() {
		return err
	}
	conn.PgConn().CustomData()[directKey] = &direct{}
	_, err = conn.Exec(ctx, planOnce.settings("SESSION"))
	return err
}

func (d *DB) keepingPlans(ctx context.Context, conn *pgx.Conn) (*Queries, error) {
	session := directOf(conn)
	if session == nil {
		return New(conn), nil
	}
	q := New(named{conn})
	// A plan that was made for an empty table may read all of it for each row that it wants.
	sizes, err := d.measureTables(ctx, q)
	if err != nil || sizes == session.plannedFor {
		return q, err
	}
	_, err = conn.Exec(ctx, "DISCARD PLANS") // sqlc cannot generate this statement.
	if err == nil {
		session.plannedFor = sizes
	}
	return q, err
}

// sizeReading is a result of TableSizes, which is the same on every connection.
type sizeReading struct {
	sum  int
	read time.Time
}

// sizesMaxAge spares a busy replica a reading, which asks the file system about each
// table, in every transaction. A table gains a few thousand rows at most in that time.
const sizesMaxAge = 250 * time.Millisecond

func (d *DB) measureTables(ctx context.Context, q *Queries) (int, error) {
	if last := d.sizes.Load(); last != nil && time.Since(last.read) < sizesMaxAge {
		return last.sum, nil
	}
	read := time.Now()
	sum, err := q.TableSizes(ctx)
	if err == nil {
		d.sizes.Store(&sizeReading{sum, read})
	}
	return sum, err
}

// named runs statements under a name, which is what Postgres keeps a plan for.
type named struct{ *pgx.Conn }

func byName(args []any) []any { return append([]any{pgx.QueryExecModeCacheStatement}, args...) }

func (n named) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	return n.Conn.Exec(ctx, sql, byName(args)...)
}

func (n named) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	return n.Conn.Query(ctx, sql, byName(args)...)
}

func (n named) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	return n.Conn.QueryRow(ctx, sql, byName(args)...)
}
