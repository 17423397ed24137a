package wake_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"testing"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/server/wake"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func startHub(t *testing.T, url string) *wake.Hub {
	t.Helper()
	database := testkit.Must(db.Open(t.Context(), url))
	hub := wake.New(database, slog.New(slog.DiscardHandler))
	var loops sync.WaitGroup
	for _, loop := range []func(context.Context){hub.Notify, hub.Listen} {
		loops.Go(func() { loop(t.Context()) })
	}
	t.Cleanup(func() {
		loops.Wait()
		database.Close()
	})
	return hub
}

// awaitHint hints again and again, since one that is sent before the other listens is lost.
func awaitHint(t *testing.T, from, to *wake.Hub, ids ...string) {
	t.Helper()
	for _, id := range []string{ids[0], ids[len(ids)-1]} {
		woken, stop := to.Watch(id)
		testkit.Eventually(t, func() error {
			from.Agents(ids...)
			if len(woken) == 0 {
				return errors.New("no hint has come for " + id)
			}
			return nil
		})
		stop()
	}
}

func TestAHintWakesOnlyThoseWhoWatchItsAgent(t *testing.T) {
	hub := wake.New(nil, nil)
	named, _ := hub.Watch("a")
	gone, stop := hub.Watch("a")
	other, _ := hub.Watch("b")
	stop()
	hub.Agents("a")
	if len(named) != 1 || len(gone) != 0 || len(other) != 0 {
		t.Errorf("the watchers have %d, %d and %d hints, want 1, 0 and 0", len(named), len(gone), len(other))
	}
}

func TestHintsForMoreAgentsThanOneNotificationHoldsReachAnotherReplica(t *testing.T) {
	url := pgtest.URL(t)
	var ids []string
	for i := range 100 {
		ids = append(ids, fmt.Sprintf("%0255d", i))
	}
	awaitHint(t, startHub(t, url), startHub(t, url), ids...)
}

func TestHintsFlowAgainAfterPostgresHasCrashed(t *testing.T) {
	server := pgtest.Server(t)
	from, to := startHub(t, server.URL("postgres")), startHub(t, server.URL("postgres"))
	awaitHint(t, from, to, "before")
	server.Crash()
	if err := server.Restart(t.Context()); err != nil {
		t.Fatal(err)
	}
	awaitHint(t, from, to, "after")
}
