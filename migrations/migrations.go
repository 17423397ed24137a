// Package migrations owns the database's schema, as goose SQL files, and the
// way to bring a database up to it. A released file is never edited.
package migrations

import (
	"context"
	"embed"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/database"

	"github.com/heddle-run/heddle/db"
)

//go:embed *.sql
var files embed.FS

// Step is one migration.
type Step struct {
	Name      string
	AppliedAt time.Time // zero while it is pending
}

// Up applies the pending migrations, and names them. Callers that start
// together take turns, and all but the first find nothing to do.
func Up(ctx context.Context, databaseURL string) (applied []string, err error) {
	err = withProvider(ctx, databaseURL, func(p *goose.Provider) error {
		results, err := p.Up(ctx)
		for _, r := range results {
			applied = append(applied, r.Source.Path)
		}
		return err
	})
	return applied, err
}

// Current reports whether the database has exactly this program's schema. Unlike
// Up and Status, it takes no lock and opens no connection of its own. Whatever
// keeps it from telling, one of those will name.
func Current(ctx context.Context, d *db.DB) bool {
	conn := stdlib.OpenDBFromPool(d.Pool())
	defer conn.Close()
	// Not the provider's GetVersions, which would make the table of versions outside the lock.
	store, storeErr := database.NewStore(goose.DialectPostgres, goose.DefaultTablename)
	provider, err := goose.NewProvider(goose.DialectPostgres, conn, files)
	if storeErr != nil || err != nil {
		return false
	}
	version, err := store.GetLatestVersion(ctx, conn)
	return err == nil && version == last(provider).Version
}

func last(provider *goose.Provider) *goose.Source {
	known := provider.ListSources()
	return known[len(known)-1]
}

// Status lists every migration that this program has.
func Status(ctx context.Context, databaseURL string) (steps []Step, err error) {
	err = withProvider(ctx, databaseURL, func(p *goose.Provider) error {
		statuses, err := p.Status(ctx)
		for _, s := range statuses {
			steps = append(steps, Step{Name: s.Source.Path, AppliedAt: s.AppliedAt})
		}
		return err
	})
	return steps, err
}

// withProvider runs fn under the migration lock, once the database is known to
// be one that this program can work with.
func withProvider(ctx context.Context, databaseURL string, fn func(*goose.Provider) error) error {
	// The lock has a pool of its own, so that it cannot take the last connection.
	lockPool, err := db.Open(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer lockPool.Close()
	conn := stdlib.OpenDB(*lockPool.Pool().Config().ConnConfig)
	defer conn.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, conn, files)
	if err != nil {
		return err
	}
	return lockPool.Exclusively(ctx, func() error {
		current, latest, err := provider.GetVersions(ctx)
		if err != nil {
			return fmt.Errorf("reading the schema's version: %w", err)
		}
		if current > latest {
			return fmt.Errorf("the database has schema version %d, and the last that this heddle knows is %s: upgrade heddle", current, last(provider).Path)
		}
		return fn(provider)
	})
}
