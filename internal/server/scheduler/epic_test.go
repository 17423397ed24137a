package scheduler_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

const (
	reviewer = `"worker": "reviewer"`
	noDocs   = `"docsUpdate": false`

	met    = `{"met": true}`
	oneGap = `{"met": false, "gaps": [{"title": "More"}]}`
)

func anEpic(id string, more ...string) string { return task(id, append(more, `"type": "epic"`)...) }

// family is an epic with one child, ID.1.
func family(id string, more ...string) string {
	return anEpic(id, more...) + "," + task(id+".1", fmt.Sprintf(`"parent": %q`, id))
}

// startEpics is start with the fields of an epicValidation section.
func startEpics(t *testing.T, options controllertest.Options, validation string, beads ...string) *controllertest.Cluster {
	t.Helper()
	c := start(t, options, "", beads...)
	c.Put(project, settings("", `"epicValidation": {`+validation+`}`)).OK()
	return c
}

func epicPath(id string) string { return project + "/epics/" + id }

func closeBeads(c *controllertest.Cluster, ids ...string) {
	for _, id := range ids {
		c.Post(path(id)+"/close", `{}`).OK()
	}
}

func verdict(c *controllertest.Cluster, id, body string) *controllertest.Reply {
	return c.Post(path(id)+"/verdict", body)
}

func TestAnEpicGoesThroughAFailedRoundItsGapsAPassAndItsDocs(t *testing.T) {
	c := startEpics(t, one, reviewer, family("e", `"design": "Add and subtract", "priority": 1`), task("next", `"dependsOn": ["e"]`))
	agent := c.Agent("host", 8)
	agent.Sync(agent.Begin("e.1").Result(`{"reason": "added", "output": {"commit": "abc"}}`))

	validator := agent.Begin("e")
	if got := validator.Spec.Worker.Command; !slices.Equal(got, []string{"review"}) {
		t.Errorf("the validator runs %q", got)
	}
	c.Get(epicPath("e")).Has("state", "validating")
	c.As(validator.Spec.Token).Get("/bead-file").Has("design", "Add and subtract", "round", 1, "children.0.reason", "added", "children.0.output.commit", "abc")
	c.As(validator.Spec.Token).Post(path("e")+"/close", `{}`).Is(http.StatusForbidden)
	agent.Sync(validator.Result(`{"met": false, "summary": "half", "gaps": [
		{"title": "Test it", "type": "feature", "dependsOn": ["subtract", "e.1", "some day"]},
		{"title": "Subtract", "why": "missing", "acceptance": "3-1=2", "type": "bug", "labels": ["fp:calc"]}]}`))

	holding(c, agent, "e.3")
	c.Get(path("e.3")).Has("parent", "e", "type", "bug", "priority", 1, "description", "missing", "acceptanceCriteria", "3-1=2",
		"labels", []string{"fp:calc", "validation:round-2"})
	mentions(t, c.Get(path("e.2")).Has("type", "task", "blockedBy", []string{"e.3"}), "notes", "some day")
	agent.Sync(agent.Begin("e.3").Exit(0))
	agent.Sync(agent.Begin("e.2").Exit(0))

	validator = agent.Begin("e")
	c.As(validator.Spec.Token).Get("/bead-file").Has("round", 2, "attempt", 2, "rounds.0.verdict.summary", "half", "children.#", 3, "lastFailure", nil)
	agent.Sync(validator.Result(met))
	holding(c, agent, "e.4")
	c.Get(path("e")).Has("status", "open", "labels", []string{"validation:passed"})
	c.Get(path("e.4")).Has("labels", []string{"validation:docs"})

	agent.Sync(agent.Begin("e.4").Exit(0))
	holding(c, agent, "next")
	c.Get(epicPath("e")).Has("state", "closed", "children", 4, "closedChildren", 4, "rounds.#.verdict.met", []bool{false, true})
}

func TestValidationStartsHoweverTheLastChildGoes(t *testing.T) {
	c := startEpics(t, one, "")
	for i, route := range [][3]string{
		{http.MethodPost, "/close", `{}`},
		{http.MethodPatch, "", `{"status": "closed"}`},
		{http.MethodPatch, "", `{"parent": null}`},
		{http.MethodDelete, "", ""},
	} {
		id := fmt.Sprint("e", i)
		plan(c, family(id), task(id+".2", fmt.Sprintf(`"parent": %q`, id)))
		closeBeads(c, id+".1")
		c.Get(epicPath(id)).Has("state", "working")
		verdict(c, id, met).Refused(http.StatusConflict, "no_verdict_awaited")

		c.Call(route[0], path(id+".2")+route[1], route[2]).OK()
		c.Get(epicPath(id)).Has("state", "awaiting-verdict")
		why(c, id, "awaiting_verdict")
	}
	holding(c, c.Agent("host", 8), "e2.2") // the child that left; no validator
}

func TestTwoLastChildrenClosedAtOnceStartOneValidation(t *testing.T) {
	const epics = 10
	c := startEpics(t, two, reviewer+","+noDocs)
	var closing sync.WaitGroup
	for i := range epics {
		id := fmt.Sprint("e", i)
		plan(c, append(tasks(id+".", 2, fmt.Sprintf(`"parent": %q, "labels": ["no-dispatch"]`, id)), anEpic(id))...)
	}
	c.Agent("host", 8).Work(func(p controllertest.Peer) *client.PeerReport { return new(p.Result(met)) })
	for i := range epics {
		for child := range c.Replicas { // calls go to each replica in turn
			closing.Go(func() { c.Post(path(fmt.Sprintf("e%d.%d", i, child))+"/close", `{}`) })
		}
		closing.Wait()
	}

	c.Await(project+"/epics", "items.#.state", slices.Repeat([]string{"closed"}, epics), "items.#.rounds.#", slices.Repeat([]int{1}, epics))
	c.Get("/peers").Has("items.#", epics)
	c.Get("/events?limit=1000").Has(`items.#(kind=="epic.awaiting")#|#`, epics)
}

func TestEpicsAreValidatedOneAtATime(t *testing.T) {
	c := startEpics(t, one, reviewer+","+noDocs, family("e"), family("f"))
	closeBeads(c, "e.1", "f.1")
	agent := c.Agent("host", 8)
	holding(c, agent, "e")
	why(c, "f", "validator_busy")

	agent.Sync(agent.Begin("e").Result(met))
	holding(c, agent, "f")
	c.Get(path("e")).Has("status", "closed", "labels", []string{"validation:passed"})
	c.Get(epicPath("e")).Has("children", 1)
}

func TestStructuralFindingsStandAloneAndAreFiledOnce(t *testing.T) {
	c := startEpics(t, one, noDocs, family("e"))
	closeBeads(c, "e.1")
	verdict(c, "e", `{"met": false, "gaps": [{"title": "More"}],
		"structural": [{"title": "Two parsers", "why": "twins", "category": "duplication"}, {"title": "Two parsers"}]}`).OK()
	const findings = project + "/beads?label=validation:structural"
	c.Get(findings).Has("items.#", 1, "items.0.parent", nil, "items.0.description", "twins", "items.0.ready", true)

	closeBeads(c, "e.2")
	verdict(c, "e", `{"met": true, "structural": [{"title": "two  PARSERS"}, {"title": "A cycle of imports"}]}`).Has("state", "closed")
	c.Get(findings).Has("items.#.status", []string{"open", "open"})
}

func TestAnEpicIsParkedInItsLastRoundOrWithNoGaps(t *testing.T) {
	c := startEpics(t, one, reviewer, family("spent"), family("vague"))
	closeBeads(c, "spent.1", "vague.1")
	verdict(c, "vague", `{"met": false}`).Has("state", "parked")
	verdict(c, "spent", oneGap).Has("state", "working")
	closeBeads(c, "spent.2")
	mentions(t, verdict(c, "spent", oneGap).Has("state", "parked", "children", 2), "reason", "round 2 of 2")

	agent := c.Agent("host", 8)
	holding(c, agent)
	c.Get(path("spent")).Has("status", "open", "labels", []string{"validation:parked"})
	why(c, "spent", "parked")
	c.Get(project+"/progress").Has("settled", true)

	c.Post(epicPath("spent")+"/validate", nil).OK()
	agent.Sync(agent.Begin("spent").Result(met))
	c.Await(epicPath("spent"), "state", "passed", "rounds.#.round", []int{1, 2, 3})
	c.Get(path("spent")).Has("labels", []string{"validation:passed"})
}

func TestNoValidateClosesAnEpicWithItsLastChild(t *testing.T) {
	c := startEpics(t, one, reviewer, family("e", `"labels": ["no-validate"]`), family("late"))
	closeBeads(c, "e.1", "late.1")
	c.Get(epicPath("e")).Has("state", "closed", "children", 1, "rounds.#", 0)

	agent := c.Agent("host", 8)
	validator := agent.Begin("late")
	c.Patch(path("late"), `{"addLabels": ["no-validate"]}`).Has("status", "closed")
	toldToStop(agent, validator)
}

func TestAValidatorWithNoUsableVerdictIsRetriedThenDegradesItsEpic(t *testing.T) {
	c := startEpics(t, one, reviewer, family("e"))
	closeBeads(c, "e.1")
	agent := c.Agent("host", 8)
	agent.Sync(agent.Begin("e").Exit(1))
	agent.Sync(agent.Begin("e").Exit(0))
	last := agent.Begin("e")
	mentions(t, c.As(last.Spec.Token).Get("/bead-file"), "lastFailure.cause", "wrote nothing")
	agent.Sync(last.Result(`{"summary": "fine"}`))

	mentions(t, c.Await(epicPath("e"), "state", "degraded", "rounds.#", 0), "reason", "no usable verdict", "met")
	c.Get(path("e")).Has("status", "open", "labels", []string{"validation:degraded"})
	holding(c, agent)

	c.Post(epicPath("e")+"/validate", nil).OK()
	agent.Sync(agent.Begin("e").Result(oneGap))
	c.Await(path("e.2"), "labels", []string{"validation:round-2"})
	c.Get(path("e")).Has("labels", []string{})
}

func TestAClosingEpicCompletesItsParent(t *testing.T) {
	c := startEpics(t, one, noDocs, anEpic("top"), anEpic("middle", `"parent": "top", "labels": ["no-validate"]`),
		family("low", `"parent": "middle"`), task("next", `"dependsOn": ["middle"]`))
	closeBeads(c, "low.1")
	verdict(c, "low", met).OK()
	c.Get(project+"/epics").Has("items.#.state", []string{"closed", "closed", "awaiting-verdict"})
	c.Get(path("next")).Has("ready", true)
}

func TestAChildAddedOrReopenedDuringValidationMakesTheVerdictStale(t *testing.T) {
	c := startEpics(t, one, reviewer+","+noDocs, family("e"))
	agent := c.Agent("host", 8)
	agent.Sync(agent.Begin("e.1").Exit(0))
	for _, change := range []struct{ route, body, child string }{
		{project + "/beads", `{"title": "Late", "parent": "e"}`, "e.2"},
		{path("e.1") + "/reopen", `{}`, "e.1"},
	} {
		validator := agent.Begin("e")
		c.Post(change.route, change.body).OK()
		toldToStop(agent, validator)
		agent.Sync(validator.Result(met))
		child := agent.Begin(change.child)
		c.Get(epicPath("e")).Has("state", "working", "rounds.#", 0)
		agent.Sync(child.Exit(0))
	}
	agent.Sync(agent.Begin("e").Result(met))
	c.Await(epicPath("e"), "state", "closed", "rounds.#", 1)
}

func TestAChildAddedAfterAPassMakesItStale(t *testing.T) {
	c := startEpics(t, one, "", family("e"))
	closeBeads(c, "e.1")
	verdict(c, "e", met).Has("state", "passed")
	c.Post(project+"/beads", `{"title": "Late", "parent": "e"}`).Has("id", "e.3", "labels", []string{})
	c.Get(path("e")).Has("labels", []string{})
	closeBeads(c, "e.3", "e.2")
	c.Get(epicPath("e")).Has("state", "awaiting-verdict")

	verdict(c, "e", met).OK()
	closeBeads(c, "e.4")
	c.Post(path("e")+"/reopen", `{}`).OK()
	c.Post(path("e.1")+"/reopen", `{}`).OK()
	c.Get(path("e")).Has("status", "open", "labels", []string{})
}

func TestAVerdictIsAppliedWholeAndOnce(t *testing.T) {
	c := startEpics(t, two, "", family("e"), task("next", `"dependsOn": ["e"]`))
	closeBeads(c, "e.1")
	verdict(c, "e", `{"met": false, "structural": [{"title": "Twins"}], "gaps": [{"title": "Fine"}, {"title": "Never", "dependsOn": ["next"]}]}`).
		Refused(http.StatusConflict, "cycle")
	c.Get(project+"/beads").Has("items.#", 3)

	statuses := make([]int, 8)
	var posting sync.WaitGroup
	for i := range statuses {
		posting.Go(func() { statuses[i] = verdict(c, "e", oneGap).Status })
	}
	posting.Wait()
	slices.Sort(statuses)
	if statuses[0] != http.StatusOK || statuses[1] != http.StatusConflict || statuses[7] != http.StatusConflict {
		t.Errorf("verdicts that were posted together gave %v", statuses)
	}
	c.Get(epicPath("e")).Has("children", 2, "rounds.#", 1)
}

func TestAnEpicThatIsPutOffIsNotValidatedMeanwhile(t *testing.T) {
	c := startEpics(t, one, reviewer, family("e"))
	closeBeads(c, "e.1")
	agent := c.Agent("host", 8)
	for _, change := range [][2]string{
		{`{"status": "deferred"}`, `{"status": "open"}`},
		{fmt.Sprintf(`{"deferUntil": %q}`, in(time.Hour)), fmt.Sprintf(`{"deferUntil": %q}`, in(3*time.Second))},
	} {
		validator := agent.Begin("e")
		c.Patch(path("e"), change[0]).OK()
		toldToStop(agent, validator)
		agent.Sync(validator.Exit(143))
		holding(c, agent)
		why(c, "e", "deferred")
		c.Patch(path("e"), change[1]).OK()
	}
	agent.Begin("e")
}

func TestGapsAndDocsGoToTheEpicsWorker(t *testing.T) {
	c := startEpics(t, one, "", family("e", `"labels": ["worker:reviewer", "fp:all"]`))
	closeBeads(c, "e.1")
	verdict(c, "e", `{"met": false, "gaps": [{"title": "More", "labels": ["validation:docs"]}, {"title": "Other", "labels": ["worker:default"]}]}`).OK()
	closeBeads(c, "e.2", "e.3")
	verdict(c, "e", met).OK()
	c.Get(project+"/beads?parent=e").Has("items.#.labels", [][]string{
		{}, {"validation:round-2", "worker:reviewer"}, {"worker:default", "validation:round-2"}, {"validation:docs", "worker:reviewer"},
	})
}

func importLines(c *controllertest.Cluster, lines ...string) {
	c.Call(http.MethodPost, project+"/import", strings.Join(lines, "\n"), "Content-Type", "application/x-ndjson").OK()
}

func TestAnImportStartsNoValidationUntilABackfill(t *testing.T) {
	c := startEpics(t, one, reviewer)
	importLines(c, `{"id": "e", "title": "Done", "status": "open", "issue_type": "epic"}`,
		`{"id": "e.1", "title": "Child", "status": "closed", "dependencies": [{"depends_on_id": "e", "type": "parent-child"}]}`,
		`{"id": "empty", "title": "Empty", "status": "open", "issue_type": "epic"}`)
	agent := c.Agent("host", 8)
	holding(c, agent)
	c.Get(epicPath("e")).Has("state", "complete")
	why(c, "e", "not_dispatched", "not_validated")

	c.Post(project+"/backfill", nil).Has("ids", []string{"e"})
	holding(c, agent, "e")
	c.Post(project+"/backfill", nil).Has("ids", []string{})
}

func TestAnExportKeepsHowFarValidationHasCome(t *testing.T) {
	c := startEpics(t, one, "", family("parked"), family("passed"))
	closeBeads(c, "parked.1", "passed.1")
	verdict(c, "parked", `{"met": false}`).OK()
	verdict(c, "passed", met).OK()
	file := c.Get(project + "/export").OK().Body
	c.Delete(project).OK()
	c.Put(project, `{}`).OK()

	importLines(c, file)
	c.Get(project+"/epics").Has("items.#.state", []string{"parked", "passed"})
	if again := c.Get(project + "/export").Body; again != file {
		t.Errorf("the import turned\n%s\ninto\n%s", file, again)
	}
	closeBeads(c, "passed.2")
	c.Get(epicPath("passed")).Has("state", "closed")
}

func TestADryRunGoesPastTheEpicsThatWillClose(t *testing.T) {
	c := startEpics(t, one, reviewer, family("awaiting"), family("parked"), family("working"),
		task("a", `"dependsOn": ["awaiting"]`), task("b", `"dependsOn": ["parked"]`), task("c", `"dependsOn": ["working"]`))
	closeBeads(c, "awaiting.1", "parked.1")
	verdict(c, "parked", `{"met": false}`).OK()
	c.Post(project+"/apply", `{"dryRun": true}`).Has("preview.waves.#.#.id", [][]string{{"working.1", "a"}, {"c"}}, "preview.left.#.id", []string{"parked", "b"})
}
