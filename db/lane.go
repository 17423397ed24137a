package db

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Lane is the same database, for a job that runs over and over, one at a time. It comes back to
// the connection that it has just used, whose backend has its plans made and its pages mapped.
func (d *DB) Lane() *DB {
	l := &lane{}
	l.idle = time.AfterFunc(laneIdleTimeout, func() { l.keep(nil) })
	return &DB{pool: d.pool, shared: d.shared, lane: l}
}

// laneIdleTimeout is how long a lane keeps a connection that it is not using.
const laneIdleTimeout = 50 * time.Millisecond

type lane struct {
	kept atomic.Pointer[pgxpool.Conn]
	idle *time.Timer
	// resets is the pool's count of resets when the lane was last used.
	resets atomic.Int64
}

func (l *lane) keep(conn *pgxpool.Conn) {
	if other := l.kept.Swap(conn); other != nil {
		other.Release()
	}
}

// use lends fn a connection. A lane keeps it afterwards, unless it has had trouble or somebody may be
// waiting for it. The pool retires an old connection only once its lane has paused.
func (d *DB) use(ctx context.Context, fn func(conn *pgx.Conn) error) (err error) {
	if d.lane == nil {
		return d.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return fn(conn.Conn()) })
	}
	if resets := d.resets.Load(); d.lane.resets.Swap(resets) != resets {
		d.lane.keep(nil)
	}
	conn := d.lane.kept.Swap(nil)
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
		d.lane.keep(conn)
		d.lane.idle.Reset(laneIdleTimeout)
	}()
	err = fn(conn.Conn())
	healthy = err == nil
	return err
}
