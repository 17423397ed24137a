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

func openLane(t *testing.T, connections string) *db.DB {
	t.Helper()
	d := testkit.Must(db.Open(t.Context(), pgtest.URL(t)+"&pool_max_conns="+connections))
	t.Cleanup(d.Close)
	return d.Lane()
}

func TestALaneKeepsItsConnectionUntilItIsIdleOrFails(t *testing.T) {
	t.Parallel()
	lane := openLane(t, "4")
	testkit.Eventually(t, func() error {
		before := lane.Pool().Stat().AcquireCount()
		if use(t, lane, nil)+use(t, lane, nil) != 2 || lane.Pool().Stat().AcquireCount() > before+1 {
			return errors.New("it goes back to the pool for each transaction")
		}
		return nil
	})
	if held := use(t, lane, errors.New("trouble")); held != 0 {
		t.Errorf("%d connections are held after a failure", held)
	}
	use(t, lane, nil)
	testkit.Eventually(t, func() error {
		if lane.Pool().Stat().AcquiredConns() > 0 {
			return errors.New("it keeps a connection that it does not use")
		}
		return nil
	})
}

func TestALaneNeverKeepsThePoolsLastConnection(t *testing.T) {
	t.Parallel()
	if held := use(t, openLane(t, "1"), nil); held != 0 {
		t.Errorf("%d connections are held", held)
	}
}
