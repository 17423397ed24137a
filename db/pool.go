// Package db owns the way to Postgres: the pool, transactions that retry and
// cannot be held for long, and the queries that sqlc generates from queries/.
// It also keeps track of trouble with the database. It knows nothing of what a transaction is for.
package db

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/singleflight"
)

// DB is a pool of connections to Heddle's database.
type DB struct {
	pool *pgxpool.Pool

	// lastStuckCheck is when this replica last looked for frozen ones, in Unix nanoseconds.
	lastStuckCheck atomic.Int64
	sizes          atomic.Pointer[sizeReading]

	// onEvents are the listeners that OnEvents has added.
	onEvents []func()

	health health
	checks singleflight.Group
	// diskChecked is when a check last found room on the disks, in Unix nanoseconds.
	diskChecked atomic.Int64
}

// responseTimeout bounds the wait for a connection and for its first reply. A server
// that has hung, or a pooler that has lost its server, refuses nothing: it stays silent.
const responseTimeout = 10 * time.Second

// ParseURL reads a connection string and fills in Heddle's defaults.
func ParseURL(url string) (*pgxpool.Config, error) {
	cfg, err := pgxpool.ParseConfig(url)
	if err != nil {
		// pgx's message quotes the string, and cannot always find the password in a malformed one.
		return nil, errors.New("it is not a PostgreSQL connection string, such as postgres://user:password@host:5432/heddle")
	}
	if !strings.Contains(url, "pool_max_conns") {
		cfg.MaxConns = 16
	}
	modeChosen := strings.Contains(url, "default_query_exec_mode")
	if !modeChosen {
		// A named statement belongs to a session, which a pooler in transaction mode hands
		// from client to client. Only WriteWithKeptPlans and ReadNoTx name any, and only where that is safe.
		cfg.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	if cfg.ConnConfig.ConnectTimeout == 0 {
		cfg.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	// Behind a pooler, any connection may receive the notifications that another one listens for. pgx would buffer them all.
	cfg.ConnConfig.OnNotification = func(*pgconn.PgConn, *pgconn.Notification) {}
	cfg.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		registerTime(conn.TypeMap())
		if modeChosen {
			return nil
		}
		ctx, cancel := context.WithTimeout(ctx, responseTimeout)
		defer cancel()
		return markDirect(ctx, conn)
	}
	return cfg, nil
}

// Open connects, and checks that the server answers.
func Open(ctx context.Context, url string) (*DB, error) {
	cfg, err := ParseURL(url)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(ctx, cfg)
	if err != nil {
		return nil, err
	}
	if err := pool.Ping(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("cannot reach database %q at %s:%d: %w", cfg.ConnConfig.Database, cfg.ConnConfig.Host, cfg.ConnConfig.Port, rootCause(err))
	}
	return &DB{pool: pool, health: health{logger: slog.New(slog.DiscardHandler), used: make(chan struct{}, 1)}}, nil
}

// rootCause drops pgx's account of each address and TLS mode that it tried, keeping the last.
func rootCause(err error) error {
	for {
		switch wrapper := err.(type) { //nolint:errorlint // this walks the chain itself
		case interface{ Unwrap() []error }:
			causes := wrapper.Unwrap()
			err = causes[len(causes)-1]
		case interface{ Unwrap() error }:
			if wrapper.Unwrap() == nil {
				return err
			}
			err = wrapper.Unwrap()
		default:
			return err
		}
	}
}

// Close waits for connections that are in use.
func (d *DB) Close() { d.pool.Close() }

// Size is how many connections the pool may have.
func (d *DB) Size() int { return int(d.pool.Stat().MaxConns()) }

// Pool is for the migration tool.
func (d *DB) Pool() *pgxpool.Pool { return d.pool }

// Listen passes on wake-ups from every replica, on a connection of its own, until
// that connection or ctx ends. It returns an error only if it could not begin.
func (d *DB) Listen(ctx context.Context, onNotify func(payload string)) error {
	began := time.Now()
	cfg := d.pool.Config().ConnConfig
	cfg.OnNotification = nil
	conn, err := pgx.ConnectConfig(ctx, cfg)
	if err != nil {
		return d.outcome(began, err)
	}
	defer conn.Close(context.WithoutCancel(ctx))
	if err := d.outcome(began, New(conn).WakeListen(ctx)); err != nil {
		return err
	}
	for {
		n, err := conn.WaitForNotification(ctx)
		if err != nil {
			return nil // Proxies end idle connections, and the next call names any lasting cause.
		}
		onNotify(n.Payload)
	}
}

// Single runs one short statement outside a transaction. It runs fn again if
// the connection turns out to be broken, so the statement must be safe to repeat.
func (d *DB) Single(fn func(q *Queries) error) error {
	return d.borrow(func(conn *pgx.Conn) error { return fn(New(conn)) })
}

// borrow lends fn a connection for no longer than responseTimeout.
func (d *DB) borrow(fn func(conn *pgx.Conn) error) error {
	began := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), responseTimeout)
	defer cancel()
	err := d.useLive(ctx, func(conn *pgx.Conn) (repeatable bool, err error) {
		// The statement has its caller's context, so only the socket can cut it short.
		socket := conn.PgConn().Conn()
		defer context.AfterFunc(ctx, func() { socket.Close() })()
		return true, fn(conn)
	})
	if err != nil && ctx.Err() != nil {
		err = &Trouble{causeNoAnswer, err}
	}
	return d.outcome(began, err)
}

// useLive lends fn a connection. It goes on to the next connection if this one is broken and fn says that it
// may be repeated. After a restart or a fail-over, all that were in the pool are broken.
func (d *DB) useLive(ctx context.Context, fn func(conn *pgx.Conn) (repeatable bool, err error)) error {
	for tries := int32(1); ; tries++ {
		broken := false
		err := d.pool.AcquireFunc(ctx, func(pooled *pgxpool.Conn) error {
			conn := pooled.Conn()
			repeatable, err := fn(conn)
			broken = repeatable && conn.IsClosed() && IsTrouble(err)
			return err
		})
		if !broken || ctx.Err() != nil || tries > d.pool.Stat().MaxConns() {
			return err
		}
	}
}

// Exclusively runs fn while no other replica does, on a server that is new enough.
// The lock belongs to a transaction, not a session, so it works through a pooler,
// and a replica that freezes loses it like any other.
func (d *DB) Exclusively(ctx context.Context, fn func() error) error {
	for {
		err := d.Write(ctx, Short, func(tx *Tx) error {
			const oldest = 15
			major, err := tx.MigrationLock(ctx)
			if err != nil {
				return err
			}
			if major < oldest {
				return fmt.Errorf("the server is PostgreSQL %d, and Heddle needs %d or newer", major, oldest)
			}
			defer tx.keepAlive(ctx)()
			return fn()
		})
		if !errors.Is(err, ErrBusy) { // Another replica's migration may take any length of time.
			return err
		}
	}
}

// keepAlive shows that the replica is not frozen while it works elsewhere, until stop is called.
func (tx *Tx) keepAlive(ctx context.Context) (stop func()) {
	done := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		for ticks := time.Tick(time.Duration(Short) / 8); ; {
			_ = tx.Pulse(ctx) // The commit reports any failure.
			select {
			case <-done:
				return
			case <-ticks:
			}
		}
	})
	return func() {
		close(done)
		beating.Wait()
	}
}
