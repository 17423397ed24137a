package watcher_test

import (
	"fmt"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
)

func TestWorkFinishesOnceAndAgainOnlyAfterMoreHasRun(t *testing.T) {
	s := start(t, controllertest.Options{Replicas: 2}, dispatching)
	agent := s.Agent("host", 1)
	s.create("a")
	s.create("b", `"dependencies": [{"id": "a"}]`)
	agent.Sync(agent.Begin("a").Exit(0))
	b := agent.Begin("b")
	s.lookedAt()
	s.Get(finished).Has("items.#", 0)

	agent.Sync(b.Exit(0))
	s.Await(finished, "items.#.outcome", []string{"completed"}, "items.0.project", "p", "items.0.detail", "its work has finished: 2 beads closed",
		"items.0.counts", map[string]int{"closed": 2, "failed": 0, "open": 0, "inbox": 0, "newlyClosed": 2, "newlyFailed": 0})
	s.create("idea", `"labels": ["no-dispatch"]`)
	s.lookedAt()
	s.Get(finished).Has("items.#", 1)

	s.create("c")
	agent.Sync(agent.Begin("c").Exit(3))
	s.Await(finished, "items.#.outcome", []string{"completed", "failed"},
		"items.1.counts", map[string]int{"closed": 2, "failed": 1, "open": 1, "inbox": 1, "newlyClosed": 0, "newlyFailed": 1})
	s.Get("/events?project=p&bead=c&kind=attempt.started,bead.failed").Has("items.#.attempt", []int{1, 1}, "items.1.outcome", "failed", "items.1.exitCode", 3)
	s.Get("/events?project=p&bead=a&kind=bead.closed").Has("items.0.outcome", "succeeded", "items.0.exitCode", 0)
}

func TestAnEarlierFailureOrACanceledBeadDoesNotFailALaterSuccess(t *testing.T) {
	s := start(t, controllertest.Options{}, dispatching)
	agent := s.Agent("host", 2)
	s.create("bad")
	agent.Sync(agent.Begin("bad").Exit(3))
	s.Await(project+"/progress", "settled", true)
	s.lookedAt()

	s.create("good")
	s.create("unwanted")
	good, unwanted := agent.Begin("good"), agent.Begin("unwanted")
	s.Post(project+"/beads/unwanted/cancel", nil).OK()
	agent.Sync(unwanted.Exit(143), good.Exit(0))
	events := s.Await(finished, "items.#.outcome", []string{"failed", "completed"},
		"items.1.detail", "its work has finished: 1 bead closed. Remaining: 2 failed or canceled earlier, 1 in the inbox")
	if rested := events.Get("items.1.at").Time().Sub(s.Get(project + "/beads/good").Get("closedAt").Time()); rested < event.QuietTime {
		t.Errorf("it was announced only %s after the last step, which another might have followed", rested)
	}
}

func TestWorkHasNotFinishedWhileARetryIsPending(t *testing.T) {
	s := start(t, controllertest.Options{}, `{`+workers+`, "dispatch": {"enabled": true, "retryDelay": "10m"}}`)
	agent := s.Agent("host", 1)
	s.create("a")
	agent.Sync(agent.Begin("a").Exit(1))
	ended := s.Await("/events?kind=attempt.ended", "items.0.exitCode", 1)
	if got, want := ended.Get("items.0.retryAt").Time(), s.Get(project+"/beads/a").Get("retryAt").Time(); !got.Equal(want) || got.IsZero() {
		t.Errorf("the event has the retry at %s, and the bead at %s", got, want)
	}
	s.lookedAt()
	s.Get(finished).Has("items.#", 0)
}

func TestAPlannersAttemptIsNotWorkThatFinishes(t *testing.T) {
	s := start(t, controllertest.Options{}, `{`+workers+`, "planning": {"worker": "default"}}`)
	s.Agent("host", 1).Work(func(p controllertest.Peer) *client.PeerReport {
		return new(p.Result(`{"beads": [{"id": "pay", "title": "Take a card", "acceptanceCriteria": "It pays"}]}`))
	})
	s.Post(project+"/plans", `{"documents": [{"text": "A customer pays by card."}]}`).OK()
	s.Await(added, "items.#.item.kind", []string{"approval"})
	s.lookedAt()
	s.Get(finished).Has("items.#", 0)
}

func TestWorkThatABudgetHoldsWaitsForAPerson(t *testing.T) {
	s := start(t, controllertest.Options{}, `{`+workers+`, "dispatch": {"enabled": true}, "budget": {"total": 1}}`)
	agent := s.Agent("host", 1)
	s.create("a")
	s.create("b", `"dependencies": [{"id": "a"}]`)
	agent.Sync(agent.Begin("a").Result(`{"usage": {"costUsd": 2}}`))
	s.Await("/events?kind=inbox.added,project.finished", "items.#.kind", []string{"inbox.added", "project.finished"}, "items.0.item.kind", "budget", "items.1.outcome", "waiting")
}

func TestALeasesWorkHasFinishedByTheTimeThatTheLeaseEnds(t *testing.T) {
	s := start(t, controllertest.Options{}, `{`+workers+`}`)
	agent := s.Agent("host", 1)
	s.create("a")
	s.create("b")
	s.create("c", `"dependencies": [{"id": "b"}]`)
	s.Put(project+"/dispatch/lease", `{"ttl": "1m", "only": "a"}`).OK()
	agent.Sync(agent.Begin("a").Exit(0))
	s.Await(project+"/progress?only=a", "settled", true)
	s.Delete(project + "/dispatch/lease").OK()
	s.Get(finished).Has("items.#.outcome", []string{"completed"}, "items.0.counts.open", 0)

	s.Put(project+"/dispatch/lease", `{"ttl": "1m"}`).OK()
	b := agent.Begin("b")
	s.Delete(project + "/dispatch/lease").OK()
	agent.Sync(b.Exit(0))
	s.Await(project+"/beads/b", "status", "closed")
	s.Replicas[0].Stop()
	var count int
	if err := s.Connect().QueryRow(t.Context(), "SELECT count(*) FROM events WHERE kind = 'project.finished'").Scan(&count); err != nil || count != 2 {
		t.Fatalf("once the replica had stopped, there were %d events: %v", count, err)
	}
	s.Replicas[0].Start()
	s.Get(finished).Has("items.#.outcome", []string{"completed", "stopped"})
}

func TestWorkWaitsOnAnApprovalAndFinishesWhenTheChangeLands(t *testing.T) {
	s := start(t, controllertest.Options{Replicas: 2}, `{}`)
	remote := gitsim.New(gitsim.Files{"README": "shop"})
	host := s.GitAgent("host", 2, remote)
	s.Put(project, `{`+workers+`, "dispatch": {"enabled": true}, "repository": {"url": "/srv/shop.git", "gate": "none", "land": "approve"}}`).OK()
	outcomes := func(want string) {
		host.Until(func() error {
			if got := s.Get(finished).Get("items.#.outcome").Raw; got != want {
				return fmt.Errorf("the work finished as %s, not %s", got, want)
			}
			return nil
		})
	}
	s.create("a")
	host.Submit("a", gitsim.Files{"a.txt": "a"})
	outcomes(`["waiting"]`)
	change := s.Get(project + "/changes").Get("items.0.id").String()
	s.Get(added).Has("items.#.item.kind", []string{"approval"}, "items.0.changeId", change)

	s.Post(project+"/beads/a/approve", nil).OK()
	s.lookedAt() // The host is idle meanwhile, so the change is still to be pushed.
	s.Get(finished).Has("items.#", 1)
	outcomes(`["waiting","completed"]`)
	commit := s.Get(project+"/changes").Has("items.0.state", "landed").Get("items.0.commit").String()
	s.Get("/events?kind=change.landed").Has("items.#.commit", []string{commit}, "items.0.changeId", change, "items.0.branch", "heddle", "items.0.title", "Do a")
}
