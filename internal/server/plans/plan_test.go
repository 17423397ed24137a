package plans_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/shaping"
	"github.com/heddle-run/heddle/internal/rules/task"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

var design = []string{
	entry("shop", `"type": "epic"`),
	entry("api", `"parent": "shop"`, `"labels": ["fp:api"]`),
	entry("ui", `"parent": "shop"`, `"labels": ["area:web"]`),
	entry("docs", `"dependsOn": ["api", "ui"]`),
}

func TestAPlanIsHeldAsOneItemUntilOneApprovalLetsAllOfItGo(t *testing.T) {
	w := start(t)
	w.configure(`"enabled": true`)
	id := w.plan("A shop", design...)

	w.Get(planPath(id)).Has("held", []string{"api", "docs", "shop", "ui"}, "shape.width", 2, "shape.waves.1.#.id", []string{"docs"}, "beads.3.dependsOn", []string{"api", "ui"})
	w.wantBeads("api", "docs", "shop", "ui")
	w.Get("/inbox").Has("items.#.kind", []string{"approval"}, "items.0.beadId", id, "items.0.holdsWork", true)
	w.Pass()
	w.Get("/peers?holding=true").Has("items.#", 0)

	w.Post(beadPath(id)+"/approve", nil).Has("status", "closed")
	w.Post(beadPath(id)+"/approve", nil).OK()
	w.Get(planPath(id)).Has("state", "approved", "held.#", 0)
	w.Get("/inbox").Has("total", 0)
	w.agent.Begin("api")
	w.agent.Begin("ui")
	w.Post(beadPath(id)+"/reject", `{"reason": "No"}`).Refused(http.StatusConflict, "not_held")
	w.Get("/events?project=p&bead="+id).Has(`items.#(kind!="inbox.added")#.kind`, []string{"plan.requested", "attempt.started", "plan.proposed", "plan.approved"})
}

func TestThePlannerIsGivenTheTextTheOpenBeadsAndTheAreasAndMayChangeNothing(t *testing.T) {
	w := start(t, entry("old", `"labels": ["fp:db"]`), entry("done"))
	w.Post(beadPath("done")+"/close", nil).OK()
	id := w.request("\uFEFF# Shop\r\nSell {{.ID}} things.")
	planner := w.As(w.agent.Begin(id).Spec.Token)

	planner.Get("/bead-file").Has("planning.documents.0.text", "# Shop\nSell {{.ID}} things.", "planning.openBeads.#.id", []string{"old"},
		"planning.areas.0.tokens", []string{"ui", "css"}, "planning.footprints", []string{"area:web", "fp:db"}, "planning.workers", []string{"default"})
	w.mentions(planner.Post("/task", `{}`).Has("kind", "plan"), "text", "Sell {{.ID}} things.", `"title":"Do old"`, "area:web writes ui, css", shaping.Guide, `"beads": [`)
	planner.Post(project+"/beads", `{"title": "On the side"}`).Refused(http.StatusForbidden, "forbidden")
	planner.Post(project+"/plans", documents("", "More")).Refused(http.StatusForbidden, "forbidden")
}

func TestARefusedAnswerStoresNothingAndItsPlannerIsToldWhy(t *testing.T) {
	for name, c := range map[string]struct{ file, cause string }{
		"a cycle":              {answer(entry("a", `"dependsOn": ["b"]`), entry("b", `"dependsOn": ["a"]`)), "cycle"},
		"an unknown bead":      {answer(entry("a"), entry("b", `"dependsOn": ["nowhere"]`)), `beads.1.dependsOn.0: there is no bead "nowhere"`},
		"an unknown worker":    {answer(entry("a", `"labels": ["worker:gpu"]`)), `there is no worker "gpu"`},
		"two faults":           {answer(entry("a", `"labels": ["worker:gpu"]`), entry("b c")), "beads.1.id"},
		"a misspelt field":     {answer(entry("a", `"depnds": ["old"]`)), "depnds"},
		"an undispatched type": {answer(entry("a"), entry("b", `"type": "feature"`)), "feature"},
		"an open bead's id":    {answer(`{"id": "old", "title": "Other work"}`), `old is the id of the open bead "Do old"`},
		"an edit of a bead":    {answer(entry("a", `"blocks": ["old"]`)), "dependsOn"},
		"no list":              {`{"reason": "I filed them myself"}`, `{"beads": [...]}`},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t, entry("old"))
			id := w.request("A shop")
			w.respond(id, c.file)
			again := w.agent.Begin(id)
			w.wantBeads("old")

			told := w.As(again.Spec.Token).Get("/bead-file").Has("attempt", 2, "planning.lastAnswer", c.file)
			w.mentions(told, "lastFailure.cause", c.cause)
			w.mentions(w.As(again.Spec.Token).Post("/task", `{}`), "text", c.cause, c.file)
			w.agent.Sync(again.Result(answer(entry("a"))))
			w.Await(planPath(id), "state", "awaiting-approval", "failure", nil)
			w.wantBeads("a", "old")
		})
	}
}

func TestAPlanThatKeepsFailingIsInTheInboxUntilAnotherTakesItsPlace(t *testing.T) {
	w := start(t)
	w.configure(`"maxAttempts": 1`)
	id := w.request("A shop")
	for range 3 {
		w.respond(id, answer(entry("a", `"dependsOn": ["b"]`), entry("b", `"dependsOn": ["a"]`)))
	}
	w.mentions(w.Await(planPath(id), "state", "failed"), "failure", "cycle")
	w.wantBeads()
	if exported := w.Get(project + "/export").OK().Body; exported != "" {
		t.Errorf("the bd file has %s", exported)
	}
	w.Get(project+"/progress").Has("failed", 0, "done", 0, "waiting", 0)
	w.Get("/inbox").Has("items.#.kind", []string{"failed"}, "items.0.beadId", id, "items.0.holdsWork", nil)
	w.Post(beadPath(id)+"/approve", nil).Refused(http.StatusConflict, "not_held")

	next := w.plan("A shop", entry("a"))
	w.Get("/inbox").Has("items.#.beadId", []string{next})
}

func TestTheSameTextRunsNoSecondPlannerHoweverItWasSaved(t *testing.T) {
	w := start(t)
	ids := make([]string, 4)
	var requests sync.WaitGroup
	for i := range ids {
		requests.Go(func() {
			ids[i] = w.Post(project+"/plans", documents("design.md", "# Café\n\n- one\n")).OK().Get("id").String()
		})
	}
	requests.Wait()
	id := ids[0]
	if strings.Join(ids, "") != strings.Repeat(id, len(ids)) {
		t.Fatalf("requests at once made the plans %v", ids)
	}
	w.respond(id, answer(design...))
	w.Await(planPath(id), "state", "awaiting-approval")
	w.Post(project+"/plans", documents("copy.md", "\uFEFF# Cafe\u0301 \r\n\r\n\r\n- one")).Has("id", id, "repeated", true, "state", "awaiting-approval")
	w.Post(beadPath(id)+"/approve", nil).OK()
	w.Post(project+"/plans", documents("", "# Café\n- one")).Has("id", id, "repeated", true, "state", "approved")
}

func TestPlanningAgainFilesOnlyWhatIsNew(t *testing.T) {
	w := start(t, `{"id": "old", "title": "Write the  README"}`, `{"id": "past", "title": "Tidy up"}`)
	w.Post(beadPath("past")+"/close", nil).OK()
	first := w.plan("A shop", entry("api"), entry("ui"))
	w.Post(beadPath(first)+"/approve", nil).OK()
	w.Post(beadPath("api")+"/close", nil).OK()

	second := w.request("A shop, with a cart")
	w.respond(second, answer(`{"id": "x", "title": "do API"}`, entry("ui", `"description": "Changed"`), `{"id": "y", "title": "Write the readme"}`,
		`{"id": "z", "title": "Tidy up"}`, entry("cart", `"dependsOn": ["x", "y"]`))).
		Has("planning.earlier.#.remark", []string{"it is done"}, "planning.openBeads.#.id", []string{"old", "ui"})
	w.Await(planPath(second), "held", []string{"cart", "z"}).Has("beads.4.dependsOn", []string{"api", "old"})
	w.wantBeads("api", "cart", "old", "past", "ui", "z")
	w.Get(beadPath("ui")).Has("status", "open", "description", nil)
	w.mentions(w.Get(planPath(second)), "notes", "ui is there already, and keeps its description", "z has the title of past, which is closed")

	w.Post(beadPath(second)+"/approve", nil).OK()
	third := w.Post(project+"/plans", strings.Replace(documents("design.md", "A shop, with a cart"), "{", `{"again": true, `, 1)).Has("state", "planning").Get("id").String()
	w.respond(third, answer(entry("api"), entry("cart")))
	w.Await(planPath(third), "state", "empty")
	w.Get("/inbox").Has("total", 0)
}

func TestANewVersionOfADesignRevisesItsUnapprovedBeadsAndKeepsAPersonsEdits(t *testing.T) {
	w := start(t)
	first := w.plan("A shop", entry("api", `"description": "REST"`), entry("dropped"))
	w.Patch(beadPath("api"), `{"priority": 0}`).OK()
	second := w.plan("A shop, in gRPC", entry("api", `"description": "gRPC"`), entry("cart"))

	w.Get(beadPath("api")).Has("description", "gRPC", "priority", 0)
	w.Get(planPath(first)).Has("held", []string{"dropped"})
	w.Post(beadPath(first)+"/reject", `{"reason": "Replaced"}`).OK()
	w.Get(planPath(second)).Has("held", []string{"api", "cart"})
	w.Get(beadPath("dropped")).Has("status", "closed", "closeReason", "Replaced")
}

func TestARejectedPlanIsMadeAgainWithTheReasonAndWithNoDuplicates(t *testing.T) {
	w := start(t)
	first := w.plan("A shop", design...)
	w.Post(beadPath(first)+"/reject", `{"reason": "Too coarse"}`).OK()
	w.Post(beadPath(first)+"/reject", `{"reason": "Too coarse"}`).OK()
	w.Get(project+"/beads?live=true").Has("items.#", 0)
	w.Get("/inbox").Has("total", 0)
	w.Post(beadPath(first)+"/approve", nil).Refused(http.StatusConflict, "not_held")

	second := w.request("A shop")
	w.respond(second, answer(design...)).Has("planning.earlier.0.remark", "it was rejected: Too coarse")
	w.Await(planPath(second), "held.#", 4)
	w.Post(beadPath(second)+"/approve", nil).OK()
	w.wantBeads("api", "docs", "shop", "ui")
	w.Get(project+"/ready?dispatchable=true").Has("items.#.id", []string{"ui", "api"})
}

func TestAPlanThatLosesAllItsBeadsToANewVersionIsClosed(t *testing.T) {
	w := start(t)
	first := w.plan("A shop", entry("a"))
	second := w.plan("A larger shop", entry("a"), entry("b"))
	w.Get(planPath(first)).Has("state", "rejected", "reason", "the plan "+second+" takes its place")
	w.Get(project+"/beads?type=heddle:plan&live=true").Has("items.#.id", []string{second})
}

func TestAPlanThatIsNotApprovedNeitherFinishesAnEpicNorStopsItsValidator(t *testing.T) {
	w := start(t, entry("empty", `"type": "epic"`, `"labels": ["no-validate"]`), entry("judged", `"type": "epic"`), entry("done", `"parent": "judged"`))
	first := w.plan("A shop", entry("a", `"parent": "empty"`))
	w.Post(beadPath(first)+"/reject", `{"reason": "Later"}`).OK()
	w.Get(beadPath("empty")).Has("status", "open")
	w.plan("A shop", entry("a", `"parent": "empty"`))
	w.Get(beadPath("a")).Has("dependencies.#.id", []string{"empty"})

	w.Put(project, `{"workers": {"p": {"command": ["p"]}}, "planning": {"worker": "p"}, "epicValidation": {"worker": "p"}, "dispatch": {"enabled": true}}`).OK()
	w.Post(beadPath("done")+"/close", nil).OK()
	validator := w.agent.Begin("judged")
	id := w.request("More")
	w.respond(id, answer(entry("b", `"parent": "judged"`)))
	w.mentions(w.respond(id, answer()), "lastFailure.cause", "judged is under way")
	w.Get("/peers/"+validator.ID).Has("desired", "run")
}

func TestAPlannerIsNoPartOfARunAndOneThatIsMissingIsInTheInbox(t *testing.T) {
	w := start(t)
	id := w.request("A shop")
	p := w.agent.Begin(id)
	w.Get(project+"/progress").Has("settled", true)
	w.Delete(project + "/dispatch/lease?stopPeers=true").OK()
	w.Get("/peers/"+p.ID).Has("desired", "run")

	w.Put(project, `{"workers": {"default": {"command": ["work"]}}}`).OK()
	w.agent.Sync(p.Exit(1))
	w.mentions(w.Await("/inbox", "items.#.beadId", []string{id}).Has("items.0.holdsWork", nil), "items.0.detail", "no planner")
}

func TestAPlanLeavesTheInboxOnceItsBeadsAreDecidedOneByOne(t *testing.T) {
	w := start(t)
	id := w.plan("A shop", entry("a"), entry("b"))
	w.Post(beadPath("a")+"/reject", `{"reason": "Not this"}`).OK()
	w.mentions(w.Get("/inbox").Has("total", 1), "items.0.detail", "1 bead until")
	w.Get(planPath(id)).Has("beads.0.remark", "rejected", "shape.waves.0.#.id", []string{"b"})
	w.Post(beadPath(id)+"/close", nil).Refused(http.StatusBadRequest, "invalid", "is a plan")
	w.Delete(beadPath(id)).Refused(http.StatusBadRequest, "invalid", "is a plan")
	w.Post(beadPath("b")+"/approve", nil).OK()
	w.Get("/inbox").Has("total", 0)
	w.Get(planPath(id)).Has("state", "approved")
	w.Get(beadPath(id)).Has("status", "closed")
}

func TestRejectingOnePlannedBeadHoldsWhatNeedsItAndGivesNoOpenBeadAnEdgeToIt(t *testing.T) {
	w := start(t, entry("open"))
	id := w.plan("A shop", entry("schema"), entry("api", `"dependsOn": ["schema"]`), entry("open", `"dependsOn": ["schema"]`))
	w.Post(beadPath("api")+"/approve", nil).OK()
	w.Post(beadPath("schema")+"/reject", `{"reason": "No"}`).OK()
	w.mentions(w.Post(beadPath(id)+"/approve", nil), "closeReason", "open was to wait for schema, which was rejected")
	w.Get(beadPath("api")).Has("ready", false, "blockedBy", []string{"schema"})
	w.Get(beadPath("open")).Has("dependencies.#", 0)
}

func TestWhatANewVersionDropsFromAnApprovedPlanIsNamed(t *testing.T) {
	w := start(t)
	w.Post(beadPath(w.plan("A shop", entry("form"), entry("e2e", `"dependsOn": ["form"]`)))+"/approve", nil).OK()
	id := w.request("A shop with no form")
	w.respond(id, answer(entry("e2e", `"dependsOn": []`)))
	w.mentions(w.Await(planPath(id), "state", "empty"), "notes", "keeps its edge to form", "not listed in this one: form")
}

func TestAPlannerStartsInAPausedOrNarrowedProjectWhereNoOtherWorkDoes(t *testing.T) {
	w := start(t, entry("waits"), entry("other"))
	w.Post(project+"/pause", `{"reason": "Replanning"}`).OK()
	w.configure(`"enabled": true, "width": 1`)
	w.plan("One", entry("a"))
	w.Get("/peers").Has("items.#.kind", []string{"plan"})

	w.Put(project+"/dispatch/lease", `{"ttl": "1m", "only": "other"}`).OK()
	w.Post(project+"/resume", nil).OK()
	w.agent.Begin("other")
	w.plan("Two", entry("b"))
	w.Get(beadPath("waits")).Has("status", "open")
}

func TestRejectingAPlanStopsItsPlannerAndItsLateAnswerIsDropped(t *testing.T) {
	w := start(t)
	id := w.request("A shop")
	p := w.agent.Begin(id)
	w.Post(beadPath(id)+"/reject", `{"reason": "Never mind"}`).OK()
	w.Get("/peers/"+p.ID).Has("desired", "stop")
	w.agent.Sync(p.Result(answer(design...)))
	w.Pass()
	w.Get(planPath(id)).Has("state", "rejected", "reason", "Never mind")
	w.wantBeads()
}

func TestAPlannersCostCountsAndABudgetHoldsIt(t *testing.T) {
	w := start(t)
	w.Put(project, `{"workers": {"planner": {"command": ["plan"]}}, "planning": {"worker": "planner"}, "budget": {"total": 1}}`).OK()
	id := w.request("A shop")
	w.respond(id, `{"beads": [{"title": ""}], "usage": {"costUsd": 1.5}}`)
	w.Await(beadPath(id)+"/why", "obstacles.#.code", []string{"budget_reached"})
	w.Get(project+"/usage").Has("costUsd", 1.5)
}

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	w := start(t, entry("a"))
	w.Post(project+"/plans", documents("empty.md", " \n")).Refused(http.StatusBadRequest, "invalid", "empty.md is empty")
	w.Post(project+"/plans", documents("", strings.Repeat("x", task.MaxDocumentBytes+1))).Refused(http.StatusRequestEntityTooLarge, "too_large", "256 KiB")
	w.Post(project+"/replans", `{"epic": "nowhere"}`).Refused(http.StatusNotFound, "bead_not_found")
	w.Post(project+"/beads", entry("done")).OK()
	w.Post(beadPath("done")+"/close", nil).OK()
	w.Post(project+"/replans", `{"epic": "done"}`).Refused(http.StatusConflict, "not_open", "nothing to replan")
	w.Get(planPath("a")).Refused(http.StatusNotFound, "plan_not_found")
	w.Post(project+"/beads", `{"title": "Hidden", "type": "heddle:plan"}`).Refused(http.StatusBadRequest, "invalid", "Heddle's own")
	w.Patch(beadPath("a"), `{"type": "heddle:plan"}`).Refused(http.StatusBadRequest, "invalid", "Heddle's own")
	w.Post(project+"/import", `{"id": "b", "title": "Hidden", "issue_type": "heddle:plan"}`).Refused(http.StatusBadRequest, "invalid", "Heddle's own")
	w.Post(project+"/beads", entry("b", `"parent": "`+w.request("A shop")+`"`)).Refused(http.StatusNotFound, "bead_not_found")
	w.Put(project, `{"planning": {"worker": "ghost"}}`).Refused(http.StatusBadRequest, "unknown_worker")
	w.Put(project, `{"workers": {"default": {"command": ["work"]}}}`).OK()
	w.Post(project+"/plans", documents("", "A shop")).Refused(http.StatusConflict, "no_planner", "planning: {worker: NAME}")
}

func TestAnApprovalGivesAnOpenBeadItsNewPrerequisite(t *testing.T) {
	w := start(t, entry("api"))
	id := w.plan("A shop", entry("api", `"dependsOn": ["schema"]`), entry("schema"))
	w.Get(planPath(id)).Has("changes.0.addDependsOn", []string{"schema"}, "shape.waves.1.#.id", []string{"api"})
	w.Get(beadPath("api")).Has("ready", true)
	w.Post(beadPath(id)+"/approve", nil).OK()
	w.Get(beadPath("api")).Has("blockedBy", []string{"schema"})
}

func TestATitleThatOtherWorkHasDoesNotSwallowAnEntry(t *testing.T) {
	w := start(t, `{"id": "dark", "title": "Write tests", "description": "Of the dark mode"}`)
	id := w.plan("An export", `{"id": "csv", "title": "Write tests", "description": "Of the export"}`)
	w.mentions(w.Get(planPath(id)).Has("held", []string{"csv"}), "notes.0", "csv has the title of dark")
}

func TestNothingGoesOnWithoutABeadThatWasRejected(t *testing.T) {
	w := start(t, entry("mine"))
	first := w.plan("A shop", entry("api"), entry("ui"))
	w.Put(beadPath("mine")+"/dependencies/ui", `{}`).OK()
	second := w.plan("A shop, with tests", entry("tests", `"dependsOn": ["api"]`), entry("docs"))
	w.mentions(w.Get(planPath(second)).Has("held", []string{"api", "docs", "tests"}), "notes.0", "leaves out: ui")

	w.Post(beadPath(first)+"/reject", `{"reason": "No"}`).OK()
	w.Post(beadPath("api")+"/reject", `{"reason": "No"}`).OK()
	w.mentions(w.Post(beadPath(second)+"/approve", nil), "closeReason", "let go: docs, tests", "tests depends on api, which is rejected")
	w.Get(project+"/ready").Has("items.#.id", []string{"docs"})
	w.mentions(w.Get("/inbox").Has("total", 2), "items.#.detail", "mine depends on ui, which is rejected", "tests depends on api, which is rejected")

	w.Post(project+"/beads", `{"id": "later", "title": "Later", "dependsOn": ["api"]}`).OK()
	w.Post(project+"/beads", `{"id": "linked", "title": "Linked"}`).OK()
	w.Put(beadPath("linked")+"/dependencies/ui", `{}`).Has("blockedBy", []string{"ui"})
	audit := w.Get(project+"/audit").Has("findings.0.kind", "missing_dependency", "findings.0.beads.#", 4, "shape.waves.#.#.id", [][]string{{"docs"}})
	w.mentions(audit, "findings.0.beads.#.reason", "depends on ui, which is rejected")
	w.Post(beadPath("linked")+"/close", `{"force": true}`).OK()
	w.Delete(beadPath("mine") + "/dependencies/ui").OK()
	clone := &world{Cluster: controllertest.Start(t, controllertest.Options{}), t: t}
	clone.configure(`"enabled": false`)
	clone.Post(project+"/import", w.Get(project+"/export").OK().Body).OK()
	for _, each := range []*world{w, clone} {
		each.Get(project+"/ready").Has("items.#.id", []string{"docs", "mine"})
		each.mentions(each.Get("/inbox").Has("total", 2), "items.#.detail", "later depends on api", "tests depends on api")
	}
}

func TestAnotherControllerKnowsFromTheBdFileWhatATextHasBeenPlannedInto(t *testing.T) {
	w := start(t)
	w.plan("A shop", entry("done"), entry("held"))
	w.Post(beadPath("done")+"/approve", nil).OK()
	w.Post(beadPath("done")+"/close", nil).OK()
	file := w.Get(project + "/export").OK().Body

	clone := &world{Cluster: controllertest.Start(t, controllertest.Options{}), t: t}
	clone.configure(`"enabled": false`)
	clone.agent = clone.Agent("host", 1)
	clone.Post(project+"/import", file).OK()
	id := clone.plan("A shop", `{"title": "Do done"}`, `{"title": "Do held"}`)
	clone.wantBeads("done", "held")
	clone.Get("/inbox").Has("items.#.beadId", []string{id})
}

func TestAPlannersMatrixIsHeldAndApprovedWithItsCombinations(t *testing.T) {
	w := start(t)
	id := w.plan("Try two rates.", `{"title": "Plot", "id": "plot", "dependsOn": ["train"]}`, entry("train", `"matrix": {"rate": [0.1, 1e-3]}`, `"params": {"seed": 7}`))
	w.wantBeads("plot", "train", "train.rate-0.1", "train.rate-1e-3")
	w.Get(project+"/ready").Has("items.#", 0)
	w.Post(beadPath(id)+"/approve", nil).OK()
	w.Get(project+"/ready").Has("items.#.id", []string{"train.rate-1e-3", "train.rate-0.1"}, "items.#.params.seed", []int{7, 7})
	w.Get(beadPath("plot")).Has("blockedBy", []string{"train"})
}
