package watcher_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/controller"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestEachNewItemIsAnnouncedOnceByThreeReplicas(t *testing.T) {
	s := start(t, controllertest.Options{Replicas: 3}, dispatching)
	s.Agent("host", 4).Work(failThese("bad"))
	var want []string
	for i := range 30 {
		want = append(want, fmt.Sprintf("bad%02d", i))
		s.create(want[i])
		s.create(fmt.Sprint("good", i))
		s.Post(project+"/resume", nil) // Failures in a row pause the project.
	}
	testkit.Eventually(t, func() error {
		s.Post(project+"/resume", nil)
		if got := len(s.Get(added).Strings(`items.#(item.kind=="failed")#.beadId`)); got < len(want) {
			return fmt.Errorf("only %d were announced", got)
		}
		return nil
	})
	s.lookedAt()

	events := s.Get(added)
	if got := slices.Sorted(slices.Values(events.Strings(`items.#(item.kind=="failed")#.beadId`))); !slices.Equal(got, want) {
		t.Errorf("%q were announced, want %q", got, want)
	}
	item, event := s.Get("/inbox").Get(`items.#(beadId=="bad00")`), events.Get(`items.#(beadId=="bad00")`)
	for field, inEvent := range map[string]string{"id": "item.id", "kind": "item.kind", "title": "item.title", "commands": "item.commands", "detail": "detail", "project": "project"} {
		if got, want := event.Get(inEvent).Raw, item.Get(field).Raw; got != want || want == "" {
			t.Errorf("the event has %s = %s, and the item %s", inEvent, got, want)
		}
	}
}

func TestABeadThatFailsAgainIsAnnouncedAgainAndOneThatIsEditedIsNot(t *testing.T) {
	s := start(t, controllertest.Options{}, dispatching)
	s.Agent("host", 1).Work(failThese("bad"))
	s.create("bad")
	s.Await(added, "items.#.beadId", []string{"bad"})
	s.Post(project+"/beads/bad/retry", nil).OK()
	s.Await(added, "items.#.beadId", []string{"bad", "bad"})

	s.create("crashed")
	s.Await(project+"/beads/crashed", "status", "closed")
	s.Patch(project+"/beads/crashed", `{"status": "in_progress"}`).OK()
	s.Await(added, "items.2.item.id", "bead:p:crashed:unattended")
	s.Patch(project+"/beads/bad", `{"title": "Renamed"}`).OK()
	s.Patch(project+"/beads/crashed", `{"title": "Renamed"}`).OK() // This moves its item's since.
	s.lookedAt()
	s.Get(added).Has("items.#", 3)
}

func TestAnItemThatOnlyTheClockBringsIsAnnouncedWithNoAgent(t *testing.T) {
	s := start(t, controllertest.Options{}, dispatching)
	s.create("later", `"labels": ["worker:typo"]`, `"deferUntil": "`+in(5*time.Second)+`"`)
	until := s.Get(project + "/beads/later").Get("deferUntil").Time()
	event := s.Await(added, "items.#.item.id", []string{"worker:p:typo:unplaceable"}, "items.0.worker", "typo")
	if at := event.Get("items.0.at").Time(); at.Before(until) {
		t.Errorf("it was announced at %s, before its deferral ended at %s", at, until)
	}
}

func TestTheOnlyAgentGoesOfflineOnceEvenIfItsReplicaWentFirst(t *testing.T) {
	window := time.Hour
	s := start(t, controllertest.Options{Replicas: 2, Configure: func(c *controller.Config) { c.OnlineWindow, c.LostAfter = window, 6*window }}, dispatching)
	agent := s.Agent("only", 1)
	s.create("a")
	agent.Begin("a")
	for _, r := range s.Replicas {
		r.Stop()
	}
	window = time.Second
	for _, r := range s.Replicas {
		r.Start()
	}
	s.Await(added, `items.#(item.id%"agent:*")#.item.id`, []string{"agent:only:offline", "agent:only:p:silent"})
	s.Get("/events?kind=agent.offline").Has("items.#.agentId", []string{"only"}, "items.0.outcome", "silent")
	s.Get(finished).Has("items.#", 0) // Its attempt may still be running.
}

func TestAFailedRunIsAnnouncedToThoseWhoMaySeeRuns(t *testing.T) {
	s := start(t, controllertest.Options{}, `{}`)
	s.Agent("host", 1).Work(func(p controllertest.Peer) *client.PeerReport { return new(p.Exit(2)) })
	s.Run(`{action: join, count: 1, peer: {image: x}}`)
	s.Await("/events?run=1", "items.#.kind", []string{"run.started", "phase.started", "phase.ended", "run.ended", "inbox.added"},
		"items.3.outcome", "failed", "items.4.item.id", "run:1:failed")
	s.Grant(`{"role": "reader", "project": "p"}`).Get("/events?run=1").Has("items.#", 0)
}

func TestAnImportOfOldItemsIsAnnouncedInBrief(t *testing.T) {
	s := start(t, controllertest.Options{}, `{`+workers+`}`)
	var file strings.Builder
	for i := range 300 {
		fmt.Fprintf(&file, `{"id":"p-%d","title":"Old","status":"in_progress","issue_type":"task","created_at":"2024-01-01T00:00:00Z","updated_at":"2024-01-02T00:00:00Z"}`+"\n", i)
	}
	s.Call("POST", project+"/import", file.String(), "Content-Type", "application/x-ndjson").OK()
	s.Await(added, "items.#", inbox.MaxOldAnnounced+1, "items.0.item.more", 300-inbox.MaxOldAnnounced, "items.0.item.commands", []string{"heddle inbox --project p"})
	s.lookedAt()
	s.Get(added).Has("items.#", inbox.MaxOldAnnounced+1)
}

func TestAProjectThatCannotBeReadKeepsNoOtherFromItsEvents(t *testing.T) {
	s := start(t, controllertest.Options{}, `{}`)
	s.Put("/projects/q", `{`+workers+`}`).OK()
	s.create("a")
	testkit.Must(s.Connect().Exec(t.Context(), `UPDATE projects SET rate_limits = '7' WHERE name = 'p'`))
	s.Post("/projects/q/beads", `{"id": "a", "title": "A", "labels": ["worker:typo"]}`).OK()
	s.Await(added, "items.#.item.id", []string{"worker:q:typo:unplaceable"})
}

func TestAProjectWhoseLockIsHeldKeepsNoOtherFromItsEvents(t *testing.T) {
	log := testkit.Must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	s := start(t, controllertest.Options{Log: slog.NewTextHandler(log, nil)}, `{`+workers+`}`)
	s.Put("/projects/q", `{`+workers+`}`).OK()
	const unplaceable = `{"id": "a", "title": "A", "labels": ["worker:typo"]}`
	s.Post(project+"/beads", unplaceable).OK()
	conn := s.Connect()
	testkit.Must(conn.Exec(t.Context(), `UPDATE projects SET expires_at = now() WHERE name = 'p'`)) // A read must now take its lock first.
	holder := testkit.Must(conn.Begin(t.Context()))
	testkit.Must(holder.Exec(t.Context(), `SELECT FROM projects WHERE name = 'p' FOR UPDATE`))

	s.Post("/projects/q/beads", unplaceable).OK()
	s.Await(added, "items.#.project", []string{"q"})
	if err := holder.Rollback(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.Await(added, "items.#.project", []string{"q", "p"})
	if text := string(testkit.Must(os.ReadFile(log.Name()))); strings.Contains(text, "cannot be announced") {
		t.Errorf("a look waited for the lock until it timed out:\n%s", text)
	}
}

func TestAnItemIsAnnouncedOnlyOnceItsEventCanBeStored(t *testing.T) {
	s := start(t, controllertest.Options{}, dispatching)
	conn := s.Connect()
	testkit.Must(conn.Exec(t.Context(), `ALTER TABLE events ADD CONSTRAINT refuse CHECK (kind <> 'inbox.added')`))
	s.Agent("host", 1).Work(failThese("bad"))
	s.create("bad")
	s.Await("/inbox", "items.#.beadId", []string{"bad"})
	s.Replicas[0].Stop() // Its last look fails between storing what it saw and storing the event, as if it had been killed there.

	testkit.Must(conn.Exec(t.Context(), `ALTER TABLE events DROP CONSTRAINT refuse`))
	s.Replicas[0].Start()
	s.Await(added, "items.#.beadId", []string{"bad"})
	s.Await(finished, "items.#.outcome", []string{"failed"})
}

func TestAnIdleReplicaGoesQuietWithItemsInItsInbox(t *testing.T) {
	s := start(t, controllertest.Options{OnlineWindow: time.Second}, dispatching)
	s.create("a")
	s.Await(added, "items.#", 1)
	conn := s.Connect()
	testkit.Eventually(t, func() error {
		const lastUse = `SELECT clock_timestamp() - state_change, query FROM pg_stat_activity
			WHERE datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend' ORDER BY 1 LIMIT 1`
		var quiet time.Duration
		var query string
		if err := conn.QueryRow(t.Context(), lastUse).Scan(&quiet, &query); err != nil || quiet > 5*time.Second {
			return err
		}
		return fmt.Errorf("the replica used the database %s ago, for %s", quiet, query)
	})
	s.Get(added).Has("items.#.item.id", []string{"worker:p:default:unplaceable"})
}
