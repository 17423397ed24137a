package pgtest

import (
	"context"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
)

// Template is a database that a test binary sets up once, and copies for each test.
type Template struct {
	// SetUp fills the empty database, and leaves no session open.
	SetUp func(url string) error
	// Renew is SQL that runs before each copy, for what no two copies may share.
	Renew string

	mu   sync.Mutex
	name string
	// session has one connection: only a database's sole session may copy it.
	session *pgxpool.Pool
}

// URL makes a copy, which is dropped when the test ends.
func (t *Template) URL(tb testing.TB) string {
	tb.Helper()
	return newDatabase(tb, t.copyTo)
}

func (t *Template) copyTo(name string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.session == nil {
		if err := t.create(); err != nil {
			return err
		}
	}
	if err := administer(t.session, t.Renew); err != nil {
		return err
	}
	return administer(t.session, "CREATE DATABASE "+name+" TEMPLATE "+t.name+" STRATEGY file_copy")
}

func (t *Template) create() (err error) {
	t.name = newName()
	url := shared.server.URL(t.name)
	if err := createEmpty(t.name); err != nil {
		return err
	}
	if err := t.SetUp(url); err != nil {
		return err
	}
	t.session, err = pgxpool.New(context.Background(), url+"&pool_max_conns=1")
	return err
}
