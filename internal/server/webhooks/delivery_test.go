package webhooks_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/programs/controller"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/filestore"
	"github.com/heddle-run/heddle/internal/server/retention"
	"github.com/heddle-run/heddle/internal/server/wake"
	"github.com/heddle-run/heddle/internal/server/webhooks"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/hooktest"
)

func TestThreeReplicasDeliverEachEventOnceAndInOrder(t *testing.T) {
	s := newSite(t, controllertest.Options{Replicas: 3})
	h := s.subscribe(accept, client.NewWebhook{})
	var ids []string
	var plan client.Plan
	for i := range 250 { // This is more than one page of the feed.
		ids = append(ids, fmt.Sprintf("b%03d", i))
		plan.Beads = append(plan.Beads, client.NewBead{ID: ids[i], Title: "T"})
	}
	s.Post("/projects/p/apply", plan).OK()
	s.create("x", "y", "z")
	h.AwaitTaken(beadID, append(ids, "x", "y", "z")...)
}

func TestARetryHasTheSameIDAndWaitsAsLongAsTheReceiverAsks(t *testing.T) {
	s := newSite(t, controllertest.Options{})
	limited := true
	h := s.subscribe(func(_ hooktest.Call, reply http.Header) int {
		if !limited {
			return http.StatusOK
		}
		limited = false
		reply.Set("Retry-After", "2")
		return http.StatusTooManyRequests
	}, client.NewWebhook{})
	s.create("a", "b")
	h.AwaitTaken(beadID, "a", "b")
	calls := h.Calls()
	if calls[0].ID() != calls[1].ID() || calls[0].Body != calls[1].Body || calls[1].ID() == calls[2].ID() || calls[1].At.Sub(calls[0].At) < 2*time.Second {
		t.Errorf("got %+v", calls)
	}
}

func TestADeadReceiverEndsInTheInboxAndGetsWhatItMissedWhenItIsBack(t *testing.T) {
	log := testkit.Must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	s := newSite(t, controllertest.Options{Log: slog.NewTextHandler(log, nil)})
	h := s.subscribe(refuse, client.NewWebhook{Project: "p"})
	ids := strings.Split("abcdefghijklmnopqrst", "")
	s.create(ids...)
	s.awaitStuck()

	member := s.Grant(`{"role": "member"}`)
	inbox := member.Get("/inbox?project=p").Has("items.#.kind", []string{"stuck"}, "items.0.commands.0", "heddle webhook test "+h.id)
	if detail := inbox.Get("items.0.detail").String(); !strings.Contains(detail, "answered 500") || !strings.Contains(detail, "20 events") {
		t.Errorf("the item says %q", detail)
	}
	if shown := inbox.Body + member.Get("/events").Body + string(testkit.Must(os.ReadFile(log.Name()))); strings.Contains(shown, hooktest.SecretPath) || strings.Contains(shown, h.secret) {
		t.Errorf("a secret is in %s", shown)
	}
	if calls := len(h.Calls()); calls >= len(ids) {
		t.Errorf("the receiver got %d calls for %d events", calls, len(ids))
	}

	s.exec(`UPDATE webhooks SET health = health || '{"retriesAt": "2999-01-01T00:00:00Z", "firstTriesAt": "2999-01-01T00:00:00Z"}'`)
	h.Answer(accept)
	s.Post("/webhooks/"+h.id+"/test", nil).Has("delivered", true)
	s.Await("/webhooks", "items.0.pending", 0, "items.0.state", "ok")
	if got := slices.Sorted(slices.Values(h.Taken(beadID))); !slices.Equal(got[1:], ids) { // The test's event has no bead.
		t.Errorf("got %q", got)
	}
	s.Get("/inbox").Has("total", 0)
	s.Get("/events?kind=webhook.failing,webhook.recovered").Has("items.#.kind", []string{"webhook.failing", "webhook.recovered"})
}

func TestAnEventThatIsAlwaysRefusedHoldsBackNoOtherAndIsGivenUpOnInTheOpen(t *testing.T) {
	s := newSite(t, controllertest.Options{})
	h := s.subscribe(func(call hooktest.Call, _ http.Header) int {
		if call.Get(beadID) == "bad" {
			return http.StatusBadRequest
		}
		return http.StatusOK
	}, client.NewWebhook{})
	s.create("bad", "a")
	s.awaitStuck()
	s.create("b")
	h.AwaitTaken(beadID, "a", "b")
	s.Await("/webhooks", "items.0.pending", 1, "items.0.state", "failing")

	s.exec(`UPDATE webhook_deliveries SET queued_at = queued_at - interval '8 days', tries = 19`)
	test := "/webhooks/" + h.id + "/test"
	testkit.Eventually(t, func() error { // A call that was under way records the count that it was claimed with.
		s.exec(`UPDATE webhook_deliveries SET tries = 19`)
		s.Post(test, nil).Has("delivered", true)
		if reply := s.Get("/webhooks"); reply.Get("items.0.dropped").Int() != 1 {
			return fmt.Errorf("nothing was dropped: %s", reply.Body)
		}
		return nil
	})
	s.Post(test, nil).OK()
	s.Get("/inbox").Has("items.#.id", []string{"webhook:" + h.id + ":dropped"})
	s.Post("/inbox/dismiss", nil).Has("items.#", 1)
	s.Get("/inbox").Has("total", 0)
}

func TestAHangingReceiverHoldsUpNoOtherAndNoTransactionAndNoShutdown(t *testing.T) {
	s := newSite(t, controllertest.Options{Configure: func(cfg *controller.Config) { cfg.Webhooks.Linger = 200 * time.Millisecond }})
	slow, quick := s.subscribe(hooktest.Always(hooktest.Hang), client.NewWebhook{}), s.subscribe(accept, client.NewWebhook{})
	s.create("a")
	slow.AwaitCalls(1)
	var open int
	err := s.conn.QueryRow(t.Context(), `SELECT count(*) FROM (SELECT FROM webhooks WHERE id = $1 FOR UPDATE) locked`, slow.id).Scan(&open)
	if err != nil || open != 1 {
		t.Fatalf("the webhook cannot be locked during its call: %v", err)
	}
	s.create("b", "c")
	quick.AwaitTaken(beadID, "a", "b", "c")

	s.Replicas[0].Stop()
	var cause string
	err = s.conn.QueryRow(t.Context(), `SELECT health->>'lastError' FROM webhooks WHERE id = $1 AND leased_until IS NULL`, slow.id).Scan(&cause)
	if err != nil || !strings.Contains(cause, "when the controller stopped") {
		t.Errorf("the call ended with %q: %v", cause, err)
	}
	slow.Answer(accept)
	s.Replicas[0].Start()
	slow.AwaitTaken(beadID, "a", "b", "c")
}

func TestAReplicaDeliversItsLastEventsBeforeItStops(t *testing.T) {
	s := newSite(t, controllertest.Options{Configure: func(cfg *controller.Config) { cfg.Webhooks.Linger = testkit.Timeout }})
	h := s.subscribe(accept, client.NewWebhook{})
	s.create("a", "b")
	s.Replicas[0].Stop()
	if got := h.Taken(beadID); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("got %q", got)
	}
}

func TestAReplicaWithAWebhookAndNothingDueGoesQuiet(t *testing.T) {
	s := newSite(t, controllertest.Options{Configure: func(cfg *controller.Config) { cfg.Webhooks.Linger = testkit.Timeout }})
	h := s.subscribe(accept, client.NewWebhook{})
	s.create("a")
	s.Post("/projects/p/beads/a/close", nil).OK() // Its cursor must also pass an event that it does not take.
	s.Replicas[0].Stop()
	h.AwaitTaken(beadID, "a")

	database, logger := testkit.Must(db.Open(t.Context(), s.DatabaseURL)), slog.New(slog.DiscardHandler)
	defer database.Close()
	d := webhooks.NewDeliverer(webhooks.New(database, events.NewFeed(database), wake.New(database, logger), nil), webhooks.Timing{}, logger)
	version := func() (xmin string) {
		if err := s.conn.QueryRow(t.Context(), `SELECT xmin::text FROM webhooks`).Scan(&xmin); err != nil {
			t.Fatal(err)
		}
		return xmin
	}
	before := version()
	for idle, want := range map[time.Duration]time.Duration{0: time.Second, time.Minute: time.Minute, time.Hour: 10 * time.Minute} {
		if rest, err := d.RestAfterLook(t.Context(), idle); err != nil || rest != want {
			t.Errorf("idle for %s, it looks again after %s, want %s: %v", idle, rest, want, err)
		}
	}
	if version() != before {
		t.Error("a look that found nothing wrote to the database")
	}
}

func TestACallWhoseClaimWasTakenOverRecordsNothing(t *testing.T) {
	s := newSite(t, controllertest.Options{})
	called, takenOver := make(chan struct{}, 1), make(chan struct{})
	h := s.subscribe(func(hooktest.Call, http.Header) int {
		called <- struct{}{}
		<-takenOver
		return http.StatusInternalServerError
	}, client.NewWebhook{})
	s.create("a")
	<-called
	s.exec(`UPDATE webhooks SET claim = claim + 1, leased_until = now() + interval '1 hour'`)
	close(takenOver)
	h.AwaitCalls(1)
	s.Replicas[0].Stop() // This waits for the call's end.
	s.Replicas[0].Start()
	s.Get("/webhooks").Has("items.0.state", "ok", "items.0.pending", 1)
}

func TestAFailingWebhookIsAnnouncedOnceAndItsOwnAnnouncementStartsNoLoop(t *testing.T) {
	s := newSite(t, controllertest.Options{})
	dead := s.subscribe(refuse, client.NewWebhook{Kinds: []string{"bead.created", "inbox.added"}})
	live := s.subscribe(accept, client.NewWebhook{Kinds: []string{"inbox.added"}})
	s.create("a")
	s.awaitStuck()
	item := "webhook:" + dead.id + ":failing"
	live.AwaitTaken("data.item.id", item)

	dead.Answer(accept)
	s.Post("/webhooks/"+dead.id+"/test", nil).Has("delivered", true)
	s.Await("/webhooks", "items.#.pending", []int{0, 0}, "items.#.state", []string{"ok", "ok"})
	s.Replicas[0].Stop() // This announces whatever is still to be announced.
	s.Replicas[0].Start()
	s.Get("/events?kind=inbox.added").Has("items.#.item.id", []string{item})
}

func TestRemovingAWebhookEndsItsItemAndItsQueue(t *testing.T) {
	s := newSite(t, controllertest.Options{})
	h := s.subscribe(refuse, client.NewWebhook{})
	s.create("a")
	s.awaitStuck()
	s.Get("/inbox").Has("total", 1)
	s.Get("/inbox?project=p").Has("total", 0)
	s.Delete("/webhooks/" + h.id).Is(http.StatusNoContent)
	s.Get("/inbox").Has("total", 0)
	var left int
	if err := s.conn.QueryRow(t.Context(), `SELECT count(*) FROM webhook_deliveries`).Scan(&left); err != nil || left != 0 {
		t.Errorf("%d deliveries are left: %v", left, err)
	}
}

func TestRetentionKeepsWhatAWebhookHasYetToQueue(t *testing.T) {
	s := newSite(t, controllertest.Options{})
	s.create("a")
	h := s.subscribe(accept, client.NewWebhook{})
	s.Replicas[0].Stop()
	// This is what a replica leaves that is killed as it commits, and is away for longer than events are kept.
	s.exec(`UPDATE webhooks SET cursor_position = (SELECT b.position FROM event_batches b JOIN events e ON e.batch_id = b.id WHERE e.bead_id = 'a'), cursor_n = 0;
		UPDATE event_batches SET at = at - interval '100 days'`)
	database := testkit.Must(db.Open(t.Context(), s.DatabaseURL))
	defer database.Close()
	if err := retention.New(database, filestore.New(database, nil), retention.Policy{}).Prune(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.Replicas[0].Start()
	h.AwaitTaken(beadID, "a")
	s.Get("/events").Has("items.0.beadId", "a")
}

func TestEventsThatAnOlderReplicaPrunedAreNotLostInSilence(t *testing.T) {
	s := newSite(t, controllertest.Options{})
	h := s.subscribe(accept, client.NewWebhook{})
	s.Replicas[0].Stop()
	s.exec(`UPDATE webhooks SET cursor_position = 1; UPDATE event_feed SET pruned_position = 2`)
	s.Replicas[0].Start()
	s.Await("/inbox", "items.#.id", []string{"webhook:" + h.id + ":dropped"})
	s.create("a")
	h.AwaitTaken(beadID, "a")
}
