package db_test

import (
	"errors"
	"testing"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

// use runs a transaction that gives outcome, and returns how many connections are held straight afterwards.
func use(t *testing.T, d *db.DB, outcome error) int32 {
	t.Helper()
	if err := d.Read(t.Context(), func(*db.Tx) error { return outcome }); !errors.Is(err, outcome) {
		t.Fatal(err)
	}
	return d.Pool().Stat().AcquiredConns()
}

func openDedicated(t *testing.T, connections string) *db.DB {
	t.Helper()
	d := testkit.Must(db.Open(t.Context(), pgtest.URL(t)+"&pool_max_conns="+connections))
	t.Cleanup(d.Close)
	return d.Dedicated()
}

func TestADedicatedDBKeepsItsConnectionUntilItIsIdleOrFails(t *testing.T) {
	t.Parallel()
	dedicated := openDedicated(t, "4")
	testkit.Eventually(t, func() error {
		before := dedicated.Pool().Stat().AcquireCount()
		if use(t, dedicated, nil)+use(t, dedicated, nil) != 2 || dedicated.Pool().Stat().AcquireCount() > before+1 {
			return errors.New("it goes back to the pool for each transaction")
		}
		return nil
	})
	if held := use(t, dedicated, errors.New("trouble")); held != 0 {
		t.Errorf("%d connections are held after a failure", held)
	}
	use(t, dedicated, nil)
	testkit.Eventually(t, func() error {
		if dedicated.Pool().Stat().AcquiredConns() > 0 {
			return errors.New("it keeps a connection that it does not use")
		}
		return nil
	})
}

func TestADedicatedDBNeverKeepsThePoolsLastConnection(t *testing.T) {
	t.Parallel()
	if held := use(t, openDedicated(t, "1"), nil); held != 0 {
		t.Errorf("%d connections are held", held)
	}
}
