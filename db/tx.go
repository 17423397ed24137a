package db

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// IdleLimit is how long a transaction may go without beginning a statement
// before another replica takes it for frozen, and ends it.
// Time-outs alone would not do: a client that stalls in mid-result, mid-COPY or
// mid-pipeline keeps its locks through all of them.
type IdleLimit time.Duration

const (
	// Short is for whatever may hold the fleet or an agent: well inside an agent's 10 s window.
	Short = IdleLimit(4 * time.Second)
	// Long is for imports and exports, which hold one project at most.
	Long = IdleLimit(60 * time.Second)
)

// applicationName publishes the limit to other replicas. BackendEndStuck parses this text.
func (p IdleLimit) applicationName() string {
	return fmt.Sprintf("heddle patience=%dms", time.Duration(p).Milliseconds())
}

// retryTimeout bounds the wait for locks; after it the caller is told to come back.
const retryTimeout = 15 * time.Second

// txOptions says how a transaction runs.
type txOptions struct {
	mode      string
	idleLimit IdleLimit
	planning  planMode
}

// begin sets what the session lacks with SET LOCAL, which a pooler in transaction mode allows.
func (opts txOptions) begin(conn *pgx.Conn) pgx.TxOptions {
	query := fmt.Sprintf(`BEGIN %s;
SET LOCAL application_name = '%s'; SET LOCAL lock_timeout = '1s';
SET LOCAL statement_timeout = '5min'; SET LOCAL idle_in_transaction_session_timeout = %d;`,
		opts.mode, opts.idleLimit.applicationName(), 5*time.Duration(opts.idleLimit).Milliseconds())
	if directOf(conn) == nil || opts.planning != planOnce {
		query += opts.planning.settings("LOCAL")
	}
	return pgx.TxOptions{BeginQuery: query}
}

const (
	readCommitted = "ISOLATION LEVEL READ COMMITTED"
	snapshot      = "ISOLATION LEVEL REPEATABLE READ READ ONLY"
)

// Tx is a transaction.
type Tx struct {
	*Queries
	inner       pgx.Tx
	afterCommit []func()
	onEvents    []func()
}

// AfterCommit schedules a hint. It is dropped if the transaction is rolled back.
func (tx *Tx) AfterCommit(hint func()) { tx.afterCommit = append(tx.afterCommit, hint) }

// OnEvents has a hint called after each commit that has written events. The hint must not block, and must be added before the database is shared.
func (d *DB) OnEvents(hint func()) { d.onEvents = append(d.onEvents, hint) }

// NoteEvents says that the transaction has written events.
func (tx *Tx) NoteEvents() {
	tx.afterCommit = append(tx.afterCommit, tx.onEvents...)
	tx.onEvents = nil
}

// Savepoint runs fn, and undoes what it wrote if it fails.
func (tx *Tx) Savepoint(ctx context.Context, fn func() error) error {
	return pgx.BeginFunc(ctx, tx.inner, func(pgx.Tx) error { return fn() })
}

// ShortenIdleLimit lowers the idle limit of a bulk transaction that is about to lock agents.
func (tx *Tx) ShortenIdleLimit(ctx context.Context) error {
	return tx.TransactionName(ctx, Short.applicationName())
}

// LengthenIdleLimit makes a bulk transaction of one that has locked no agent.
func (tx *Tx) LengthenIdleLimit(ctx context.Context) error {
	return tx.TransactionName(ctx, Long.applicationName())
}

// ErrRetry is returned from a transaction to run it again: what it decided on has changed.
var ErrRetry = errors.New("the transaction lost a race")

// ErrNoRows is what a query for one row gives when there is none.
var ErrNoRows = pgx.ErrNoRows

// Write runs fn in a transaction and commits it. It runs fn again after a
// deadlock or a lock time-out, so fn must not change anything outside tx.
func (d *DB) Write(ctx context.Context, idleLimit IdleLimit, fn func(tx *Tx) error) error {
	return d.write(ctx, txOptions{readCommitted, idleLimit, planEachTime}, func(tx *Tx) error {
		if err := fn(tx); err != nil || d.health.causes() == nil {
			return err
		}
		// During an outage, a commit shows that writes work only if it has something to write.
		wrote, err := tx.TransactionHasWritten(ctx)
		if wrote {
			tx.AfterCommit(d.health.wrote)
		}
		return err
	})
}

func (d *DB) write(ctx context.Context, opts txOptions, fn func(tx *Tx) error) error {
	// A pass skips a project that is locked, so waiting alone would never find the replica that froze on one.
	if last, now := d.lastStuckCheck.Load(), time.Now().UnixNano(); time.Duration(now-last).Abs() > stuckCheckInterval && d.lastStuckCheck.CompareAndSwap(last, now) {
		if err := d.endStuck(ctx); err != nil {
			return err
		}
	}
	return d.run(ctx, opts, fn)
}

const stuckCheckInterval = 2 * time.Second

func (d *DB) endStuck(ctx context.Context) error {
	return d.borrow(func(conn *pgx.Conn) error {
		return pgx.BeginFunc(ctx, conn, func(inner pgx.Tx) error {
			q := New(inner)
			if err := q.RoleReset(ctx); err != nil {
				return err
			}
			_, err := q.BackendEndStuck(ctx)
			return err
		})
	})
}

// Read runs fn on one snapshot, without locks.
func (d *DB) Read(ctx context.Context, fn func(tx *Tx) error) error {
	return d.run(ctx, txOptions{snapshot, Long, planEachTime}, fn)
}

// readOnlyRetries bounds how often a write is run again because its session had stayed read-only.
const readOnlyRetries = 3

func (d *DB) run(ctx context.Context, opts txOptions, fn func(tx *Tx) error) error {
	began, refusals := time.Now(), 0
	for {
		err := d.try(ctx, opts, fn)
		switch code := sqlState(err); {
		case code == pgerrcode.LockNotAvailable:
			if err := d.endStuck(ctx); err != nil {
				return err
			}
		case code == pgerrcode.DeadlockDetected || errors.Is(err, ErrRetry):
			time.Sleep(rand.N(10 * time.Millisecond))
		case code == pgerrcode.ReadOnlySQLTransaction && refusals < readOnlyRetries:
			refusals++
			if err := d.check(ctx, true); err != nil {
				return d.outcome(began, err)
			}
		default:
			return d.outcome(began, err)
		}
		if time.Since(began) > retryTimeout {
			return ErrBusy
		}
	}
}

func (d *DB) try(ctx context.Context, opts txOptions, fn func(tx *Tx) error) error {
	beginning, cancel := context.WithTimeout(ctx, responseTimeout)
	defer cancel()
	begun := false
	err := d.useLive(beginning, func(conn *pgx.Conn) (repeatable bool, err error) {
		inner, err := conn.BeginTx(beginning, opts.begin(conn))
		if err != nil {
			return true, err
		}
		begun = true
		return false, d.commit(ctx, inner, fn)
	})
	if err != nil && !begun && beginning.Err() != nil && ctx.Err() == nil {
		return &Trouble{causeNoAnswer, err}
	}
	return err
}

// errDiscardSession is returned from a transaction to be rid of its session.
var errDiscardSession = errors.New("the session is to be discarded")

// commit runs fn in a transaction that has begun, and ends that.
func (d *DB) commit(ctx context.Context, inner pgx.Tx, fn func(tx *Tx) error) error {
	defer inner.Rollback(ctx) //nolint:errcheck // a connection that cannot roll back is closed
	tx := &Tx{Queries: New(inner), inner: inner, onEvents: d.onEvents}
	err := fn(tx)
	if sqlState(err) == pgerrcode.ReadOnlySQLTransaction || errors.Is(err, errDiscardSession) {
		// A session can stay read-only after the database has ceased to be. The connection is closed
		// before the rollback, because only then does a pooler close its own to the server too.
		_ = inner.Conn().Close(ctx) // The connection is closed whatever this returns.
	}
	if err != nil {
		return err
	}
	if err := inner.Commit(ctx); err != nil {
		return err
	}
	for _, hint := range tx.afterCommit {
		hint()
	}
	return nil
}

// ErrBusy says that a lock could not be acquired in time.
var ErrBusy = problem.New(problem.Unavailable, "busy", "a long change, such as an import, holds what this request needs: try again")

func sqlState(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code
	}
	return ""
}
