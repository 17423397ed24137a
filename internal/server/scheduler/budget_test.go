package scheduler_test

import (
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestABudgetThatIsReachedStartsNothingMoreUntilItIsRaised(t *testing.T) {
	c := start(t, two, "", tasks("t", 4)...)
	c.Put(project, settings("", `"budget": {"total": 0.8}`)).OK()
	agent := c.Agent("host", 1)
	agent.Sync(costing(agent.Begin("t0"), 0, 0.1))
	agent.Sync(costing(agent.Begin("t1"), 0, 0.7)) // In floating point these two sum to less than the limit.

	holding(c, agent)
	mentions(t, why(c, "t2", "budget_reached"), "obstacles.0.detail", "$0.80", "budget.total")
	c.Get(inbox).Has("items.#.kind", []string{"budget"}, "items.0.holdsWork", true)
	c.Get(project+"/progress").Has("stalled", true, "obstacles.#.code", []string{"budget_reached"})
	c.Get(usage).Has("budgets.0.reached", true, "budgets.0.spentUsd", 0.8)
	mentions(t, c.Post(project+"/apply", `{"dryRun": true}`).Has("preview.waves.#", 0), "preview.left.0.reason", "budget.total")

	c.Put(project, settings("", `"budget": {"total": 5}`)).OK()
	agent.Begin("t2")
	c.Get(inbox).Has("items", []any{})
}

func TestNoSlotIsRefilledBeforeTheCostOfItsLastAttemptCounts(t *testing.T) {
	c := start(t, two, "", task("a"), task("b"))
	c.Put(project, settings("", `"budget": {"total": 1}`)).OK()
	agent := c.Agent("host", 1)
	a := agent.Begin("a")
	settling := testkit.Must(connect(t, c).Begin(t.Context()))
	testkit.Must(settling.Exec(t.Context(), "SELECT FROM projects FOR NO KEY UPDATE"))
	agent.Sync(costing(a, 0, 1))
	c.Pass()
	why(c, "b", "settling")
	if err := settling.Rollback(t.Context()); err != nil {
		t.Fatal(err)
	}
	why(c, "b", "budget_reached")
	holding(c, agent)
}

func TestABeadsOwnBudgetHoldsOnlyThatBead(t *testing.T) {
	c := start(t, one, "", task("dear"), task("cheap"))
	c.Put(project, settings("", `"budget": {"perBead": 1}`)).OK()
	agent := c.Agent("host", 1)
	agent.Sync(costing(agent.Begin("dear"), 1, 0.5))
	agent.Sync(costing(agent.Begin("dear"), 1, 0.5))
	agent.Sync(costing(agent.Begin("cheap"), 0, 3))

	c.Await(path("cheap"), "status", "closed")
	why(c, "dear", "budget_reached")
	c.Get(inbox).Has("items.#.kind", []string{"budget"}, "items.0.beadId", "dear", "items.0.holdsWork", true)
	c.Get(project+"/progress").Has("stalled", true)

	c.Post(path("dear")+"/close", nil).OK()
	c.Get(inbox).Has("items", []any{})
}

func TestADaysBudgetEndsWithTheUTCDay(t *testing.T) {
	c := start(t, one, "", task("a"), task("b"))
	c.Put(project, settings("", `"budget": {"perDay": 1}`)).OK()
	agent := c.Agent("host", 1)
	agent.Sync(costing(agent.Begin("a"), 0, 1))
	mentions(t, why(c, "b", "budget_reached"), "obstacles.0.detail", "today", "T00:00:00Z")
	holding(c, agent)

	moved := testkit.Must(connect(t, c).Exec(t.Context(), `WITH earlier AS (UPDATE attempt_usage SET ended_at = ended_at - interval '1 day')
		UPDATE queue_states SET due_at = due_at - interval '1 day' WHERE due_at = date_trunc('day', now(), 'UTC') + interval '1 day'`))
	if moved.RowsAffected() != 1 {
		t.Error("the queue is not due at midnight")
	}
	agent.Begin("b")
	c.Get(usage).Has("costUsd", 1, "budgets.0.spentUsd", 0)
}

func TestABudgetThatCannotCountAWorkerHoldsItUntilThereIsAPriceOrADismissal(t *testing.T) {
	c := start(t, one, "", task("a"), task("b"), task("c"), labelled("other", "worker:reviewer"))
	const budget = `"budget": {"total": 100}`
	c.Put(project, settings("", budget)).OK()
	agent := c.Agent("host", 1)
	tokensOnly := func(p controllertest.Peer) client.PeerReport {
		return p.Result(`{"usage": {"inputTokens": 1000000, "outputTokens": 0}}`)
	}
	agent.Sync(tokensOnly(agent.Begin("a")))
	agent.Sync(agent.Begin("other").Exit(0))
	why(c, "b", "budget_unenforceable")
	items := c.Get(inbox).Has("items.#.kind", []string{"budget"}, "items.0.holdsWork", true)
	mentions(t, items, "items.0.detail", "prices.default")

	c.Post("/inbox/dismiss", map[string]any{"ids": items.Strings("items.#.id")}).OK()
	agent.Sync(tokensOnly(agent.Begin("b")))
	why(c, "c", "budget_unenforceable")

	c.Put(project, settings("", budget+`, "prices": {"default": {"input": 3, "output": 15}}`)).OK()
	agent.Begin("c")
	c.Get(usage).Has("costUsd", 6, "unpriced", 0)
	c.Get(inbox).Has("items", []any{})
}

func TestACoderThatDiedWithNoCostIsInTheInboxOfABudgetAndHoldsNothing(t *testing.T) {
	c := startCoders(t, `"budget": {"total": 100}, "prices": {"default": {"input": 3, "output": 15}}`, task("a"))
	agent := c.Agent("host", 1, hasCoders)
	agent.Sync(coding(agent.Begin("a"), 137, client.CoderReport{Failure: "error", Usage: client.ReportedUsage{Models: []client.ModelTokens{{InputTokens: 5}}}}))
	agent.Begin("a")
	c.Get(inbox).Has("items.#.kind", []string{"budget"}, "items.0.holdsWork", nil)
	c.Get(usage).Has("budgets.0.unpriced", 1)
}

func TestACoderThatStopsAtTheBudgetsCapSpendsNoAttempt(t *testing.T) {
	c := startCoders(t, `"budget": {"total": 10, "perBead": 2}`, task("a"))
	agent := c.Agent("host", 1, hasCoders)
	agent.Sync(coding(agent.Begin("a"), 1, client.CoderReport{Failure: "cap", Usage: client.ReportedUsage{CostUsd: new(0.5)}})) // This cap is its own.
	p := agent.Begin("a")
	c.As(p.Spec.Token).Post("/task", `{}`).Has("maxCostUsd", 1.5)
	agent.Sync(coding(p, 1, client.CoderReport{Failure: "cap", Usage: client.ReportedUsage{CostUsd: new(1.6)}}))
	why(c, "a", "budget_reached")
	c.Get(path("a")).Has("status", "open", "attempts", 1)
}
