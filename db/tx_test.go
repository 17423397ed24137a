package db_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
	"github.com/heddle-run/heddle/migrations"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

// twoReplicas opens one migrated database twice.
func twoReplicas(t *testing.T) (a, b *db.DB) {
	t.Helper()
	url := pgtest.URL(t)
	testkit.Must(migrations.Up(t.Context(), url))
	a, b = testkit.Must(db.Open(t.Context(), url)), testkit.Must(db.Open(t.Context(), url))
	t.Cleanup(a.Close)
	t.Cleanup(b.Close)
	return a, b
}

func lockFleet(ctx context.Context) func(*db.Tx) error {
	return func(tx *db.Tx) error {
		_, err := tx.FleetLock(ctx)
		return err
	}
}

// hold takes the fleet's lock, and goes silent until thaw, which returns what became of the transaction.
func hold(t *testing.T, d *db.DB) (thaw func() error) {
	t.Helper()
	held, thawed, result := make(chan struct{}), make(chan struct{}), make(chan error)
	go func() {
		result <- d.Write(t.Context(), db.Short, func(tx *db.Tx) error {
			err := lockFleet(t.Context())(tx)
			close(held)
			<-thawed
			return err
		})
	}()
	<-held
	thaw = sync.OnceValue(func() error {
		close(thawed)
		return <-result
	})
	t.Cleanup(func() { _ = thaw() })
	return thaw
}

func TestASilentHolderIsEndedByOneWhoWantsItsLock(t *testing.T) {
	t.Parallel()
	frozen, other := twoReplicas(t)
	thaw := hold(t, frozen)
	if err := other.Write(t.Context(), db.Short, lockFleet(t.Context())); err != nil {
		t.Fatal(err)
	}
	if err := thaw(); problem.Code(err) != "database_unavailable" {
		t.Errorf("the frozen transaction ended with %v, want database_unavailable", err)
	}
}

// A pass skips a locked project, so nothing ever waits for that lock.
func TestASilentHolderIsEndedThoughNobodyWaitsForItsLock(t *testing.T) {
	t.Parallel()
	frozen, other := twoReplicas(t)
	thaw := hold(t, frozen)
	testkit.Eventually(t, func() error {
		if err := other.Write(t.Context(), db.Short, func(*db.Tx) error { return nil }); err != nil {
			return err
		}
		return other.Pool().QueryRow(t.Context(), "SELECT FROM fleet FOR UPDATE SKIP LOCKED").Scan()
	})
	// The server's own time-out, which is far longer and misses a stall in mid-statement, has the code 25P03.
	if err := thaw(); err == nil || !strings.Contains(err.Error(), "57P01") {
		t.Errorf("the frozen transaction ended with %v, want it terminated", err)
	}
}

func TestASlowStatementKeepsItsLocks(t *testing.T) {
	t.Parallel()
	slow, other := twoReplicas(t)
	testkit.Must(other.Pool().Exec(t.Context(), `
		CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(6); RETURN NEW; END';
		CREATE TRIGGER dawdle BEFORE UPDATE ON fleet FOR EACH ROW EXECUTE FUNCTION dawdle()`))
	var rival sync.WaitGroup
	defer rival.Wait()
	if err := slow.Write(t.Context(), db.Short, func(tx *db.Tx) error {
		if err := lockFleet(t.Context())(tx); err != nil {
			return err
		}
		rival.Go(func() { _ = other.Write(t.Context(), db.Short, lockFleet(t.Context())) })
		return tx.FleetSetSwept(t.Context(), time.Now(), time.Now())
	}); err != nil {
		t.Fatal(err)
	}
}

func TestAReplicaThatFreezesWhileStartingDoesNotKeepOthersFromIt(t *testing.T) {
	t.Parallel()
	frozen, other := twoReplicas(t)
	if err := frozen.Write(t.Context(), db.Short, func(tx *db.Tx) error {
		testkit.Must(tx.MigrationLock(t.Context()))
		if err := other.Exclusively(t.Context(), func() error { return nil }); err != nil {
			t.Error(err)
		}
		return nil
	}); err == nil || !strings.Contains(err.Error(), "57P01") {
		t.Errorf("the frozen transaction ended with %v, want it terminated", err)
	}
}

func TestALongMigrationKeepsItsLock(t *testing.T) {
	t.Parallel()
	first, second := twoReplicas(t)
	if err := first.Exclusively(t.Context(), func() error {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(db.Short)+2*time.Second)
		defer cancel()
		if err := second.Exclusively(ctx, func() error { return nil }); err == nil {
			return errors.New("a second replica got the lock")
		}
		return nil
	}); err != nil {
		t.Fatal(err)
	}
}

func TestAHintIsGivenOnceAndOnlyAfterACommit(t *testing.T) {
	d, _ := twoReplicas(t)
	hints, outcomes := 0, []error{errors.New("refused"), db.ErrRetry, nil}
	for range 2 {
		_ = d.Write(t.Context(), db.Short, func(tx *db.Tx) (err error) {
			tx.AfterCommit(func() { hints++ })
			err, outcomes = outcomes[0], outcomes[1:]
			return err
		})
	}
	if hints != 1 || len(outcomes) != 0 {
		t.Errorf("got %d hints with %d tries left, want 1 and 0", hints, len(outcomes))
	}
}
