package db

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Dedicated returns the same database, for a job that runs over and over, one at a time. It comes back to
// the connection that it has just used, whose backend has its plans made and its pages mapped.
func (d *DB) Dedicated() *DB {
	kept := &dedicated{}
	kept.idle = time.AfterFunc(dedicatedIdleTimeout, func() { kept.keep(nil) })
	return &DB{pool: d.pool, shared: d.shared, dedicated: kept}
}

// dedicatedIdleTimeout is how long a dedicated DB keeps a connection that it is not using.
const dedicatedIdleTimeout = 50 * time.Millisecond

type dedicated struct {
	kept atomic.Pointer[pgxpool.Conn]
	idle *time.Timer
	// resets is the pool's count of resets when the connection was last used.
	resets atomic.Int64
}

func (l *dedicated) keep(conn *pgxpool.Conn) {
	if other := l.kept.Swap(conn); other != nil {
		other.Release()
	}
}

// use lends fn a connection. A dedicated DB keeps it afterwards, unless it has had trouble or somebody may be
// waiting for it. The pool retires an old connection only once its job has paused.
func (d *DB) use(ctx context.Context, fn func(conn *pgx.Conn) error) (err error) {
	if d.dedicated == nil {
		return d.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return fn(conn.Conn()) })
	}
	if resets := d.resets.Load(); d.dedicated.resets.Swap(resets) != resets {
		d.dedicated.keep(nil)
	}
	conn := d.dedicated.kept.Swap(nil)
	if conn == nil {
		conn, err = d.pool.Acquire(ctx)
		if err != nil {
			return err
		}
	}
	healthy := false // It stays false if fn panics.
	defer func() {
		if pool := d.pool.Stat(); !healthy || pool.AcquiredConns()+pool.ConstructingConns() >= pool.MaxConns() {
			conn.Release()
			return
		}
		d.dedicated.keep(conn)
		d.dedicated.idle.Reset(dedicatedIdleTimeout)
	}()
	err = fn(conn.Conn())
	healthy = err == nil
	return err
}
