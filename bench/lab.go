package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/heddle-run/heddle/internal/programs/localstack/postgres"
)

// lab is what experiments share: the programs, and one PostgreSQL.
type lab struct {
	ctx     context.Context
	fail    context.CancelCauseFunc // for a goroutine, which cannot use check
	scale   float64
	profile string

	dir       string
	server    *database
	databases int
	histories map[int]*database // by size; they are slow to fill, so tries share them
	cleanups  []func()
}

func (l *lab) later(cleanup func()) { l.cleanups = append(l.cleanups, cleanup) }

// unwind runs the clean-ups since the mark, last first.
func (l *lab) unwind(mark int) {
	for len(l.cleanups) > mark {
		last := l.cleanups[len(l.cleanups)-1]
		l.cleanups = l.cleanups[:len(l.cleanups)-1]
		last()
	}
}

func (l *lab) sized(n int) int { return max(1, int(float64(n)*l.scale)) }

func (l *lab) program(name string) string { return filepath.Join(l.dir, name) }

func (l *lab) open() {
	l.dir, l.histories = must(os.MkdirTemp("", "heddle-bench-")), map[int]*database{}
	l.later(func() { _ = os.RemoveAll(l.dir) })
	check(os.Chmod(l.dir, 0o755))                                               // under root, PostgreSQL runs as another user
	for _, source := range []string{"../cmd/heddle", "../cmd/agentd", "noop"} { // each in its own module, as users build it
		build := exec.CommandContext(l.ctx, "go", "build", "-o", l.dir)
		build.Dir, build.Stderr = source, os.Stderr
		check(build.Run())
	}

	settings := map[string]string{"fsync": "on", "synchronous_commit": "on", "shared_buffers": "1GB", "max_wal_size": "8GB", "max_connections": "200"}
	if l.profile != "" {
		settings["shared_preload_libraries"], settings["pg_stat_statements.track_planning"] = "pg_stat_statements", "on"
	}
	server := must(postgres.Start(l.ctx, postgres.Config{Dir: filepath.Join(l.dir, "postgres"), Settings: settings}))
	l.later(func() { _ = server.Stop() })
	l.server = &database{l, server.URL("postgres"), must(pgxpool.New(l.ctx, server.URL("postgres")))}
	l.later(l.server.pool.Close)
}

// database is one on the lab's server, with a way to look into it that bypasses Heddle.
type database struct {
	*lab
	url  string
	pool *pgxpool.Pool
}

// newDatabase makes an empty one, which has no statistics, for the current experiment.
func (l *lab) newDatabase() *database {
	d, name := l.lastingDatabase()
	l.later(func() {
		d.pool.Close()
		_, _ = l.server.pool.Exec(l.ctx, "DROP DATABASE "+name+" WITH (FORCE)")
	})
	return d
}

func (l *lab) lastingDatabase() (d *database, name string) {
	l.databases++
	name = fmt.Sprint("bench_", l.databases)
	l.server.exec("CREATE DATABASE " + name)
	l.server.exec("CHECKPOINT") // so that no experiment pays for the one before
	address := must(url.Parse(l.server.url))
	address.Path = name
	return &database{l, address.String(), must(pgxpool.New(l.ctx, address.String()))}, name
}

func (d *database) exec(sql string) { must(d.pool.Exec(d.ctx, sql)) }

func (d *database) number(sql string) (n float64) {
	check(d.pool.QueryRow(d.ctx, sql).Scan(&n))
	return n
}

// expectCount checks that work was really done.
func (d *database) expectCount(want int, from string) {
	got := d.number("SELECT count(*) FROM " + from)
	expect(int(got) == want, "want %d rows, got %.0f, in %s", want, got, from)
}

// await polls for a condition.
func (l *lab) await(every time.Duration, done func() bool) {
	for giveUp := time.Now().Add(10 * time.Minute); !done(); time.Sleep(every) {
		check(l.ctx.Err())
		expect(time.Now().Before(giveUp), "the work did not finish in ten minutes")
	}
}
