package changes_test

import (
	"strings"
	"testing"
)

func withBudget(repository, budget string) string {
	return strings.TrimSuffix(settings(repository), "}") + `, "budget": ` + budget + "}"
}

func TestABudgetThatIsReachedLetsAQueuedChangeLand(t *testing.T) {
	w := start(t, "", task("a"), task("b", `"dependsOn": ["a"]`))
	w.Put(project, withBudget("", `{"total": 1, "perBead": 1}`)).OK()
	work := w.host.Next("a", "work")
	w.host.End(work, own("a"), work.Result(`{"usage": {"costUsd": 2}}`))
	w.host.Gate("a", 0)
	w.closed("a")

	w.await(project+"/progress", "stalled", "true").Has("obstacles.#.code", []string{"budget_reached"})
	w.Get(project+"/usage").Has("costUsd", 2, "attempts", 2, "unpriced", 0)
}

func TestAReviewWaitsForABudgetAndItsCostCountsOnTheBead(t *testing.T) {
	const reviewed = `"review": "reviewer"`
	w := start(t, reviewed, task("a"))
	w.Put(project, withBudget(reviewed, `{"perBead": 1}`)).OK()
	work := w.host.Next("a", "work")
	w.host.End(work, own("a"), work.Result(`{"usage": {"costUsd": 2}}`))
	w.await(project+"/progress", "stalled", "true").Has("obstacles.#.code", []string{"budget_reached"})
	w.Get("/inbox").Has("items.#.kind", []string{"budget"}, "items.0.beadId", "a")

	w.Put(project, withBudget(reviewed, `{"perBead": 3}`)).OK()
	review := w.host.Next("a", "review")
	w.host.End(review, nil, review.Result(`{"approve": true, "usage": {"costUsd": 1.5}}`))
	w.host.Gate("a", 0)
	w.closed("a")
	w.Get(project+"/usage?bead=a").Has("costUsd", 3.5, "attempts", 3)
}
