package dashboard_test

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// withPlanner makes the project shop, which has a planner and does not dispatch.
func withPlanner(c *controllertest.Cluster, beads ...client.NewBead) {
	c.Post("/projects/shop/apply", client.Plan{Beads: beads, Settings: &client.Settings{
		Workers:  map[string]client.Worker{"default": {Command: []string{"work"}}, "architect": {Command: []string{"plan"}}},
		Planning: client.Planning{Worker: "architect"},
	}}).OK()
}

func requestPlan(c *controllertest.Cluster, name string) (id string) {
	return c.Post("/projects/shop/plans", client.PlanRequest{Documents: []client.PlanDocument{{Name: name, Text: "A shop"}}}).OK().Get("id").String()
}

func plannerAnswer(summary string, beads ...client.NewBead) string {
	return string(testkit.Must(json.Marshal(map[string]any{"reason": summary, "beads": beads})))
}

func TestAPlanIsAskedForFollowedAndApprovedWithoutReloading(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	plan(c)
	b.open("/projects/shop/audit")
	b.click("button", "Plan from a design")
	b.fill("[name=text]", "A shop")
	b.expect("409")
	b.click("dialog button", "Plan")
	b.sees("[data-form-error]", "the project has no planner")
	b.until(find("[name=text]")+".value", "A shop", equal)

	withPlanner(c)
	b.click("dialog button", "Plan")
	b.sees("h1", "Plan: A shop")
	b.sees("#standing", "Why its planner is not running")
	b.pin()
	id := b.eval(`location.pathname.split("/").pop()`)
	lab := c.Agent("lab", 1)
	p := lab.Begin(id)
	lab.Sync(printing(p, 0, "Reading the design"))
	b.sees("#standing a[href='/peers/"+p.ID+"']", "log")
	b.sees("#attempts", "Planner, attempt 1")
	b.sees(".log pre", "Reading the design")
	b.seesNo(".head", "Approve")

	lab.Sync(p.Result(plannerAnswer("The API comes first.", epic("e"),
		client.NewBead{ID: "api", Title: "Serve", Parent: "e", Labels: []string{"fp:api"}, AcceptanceCriteria: "It answers"}, task("docs", "api"))))
	b.sees("#summary", "The API comes first.")
	b.sees("#planned-e + ul #planned-api", "It answers")
	b.sees("#planned-api", "fp:api")
	b.sees("#beads > ul > li > #planned-docs a[href$='/beads/api']", "api")
	b.sees("#waves dd:last-child", "docs")
	b.sees("#findings", "Do docs")
	b.sees("#standing", "3 held beads")

	b.click(".head button", "Approve")
	b.sees("#standing", "It was approved")
	b.holds(`!document.querySelector(".head button")`)
	b.stillPinned()
	c.Get("/projects/shop/beads/api").Has("status", "open")
}

func TestAHeldPlanIsReachedFromTheInboxAndItsBeadsAndShownAsText(t *testing.T) {
	const hostile = `<img src=x onerror="window.hit=1"><script>window.hit=1</script>'"&amp;`
	long := strings.Repeat("unbroken", 7)
	c, b := start(t, controllertest.Options{})
	withPlanner(c)
	id := requestPlan(c, hostile)
	lab := c.Agent("lab", 1)
	lab.Sync(lab.Begin(id).Result(plannerAnswer(hostile, epic("e"),
		client.NewBead{ID: long, Title: hostile, Parent: "e", Labels: []string{hostile}, AcceptanceCriteria: hostile}, task("next", long))))

	b.click("#attention a", "Read the plan")
	for _, selector := range []string{"h1", "#summary", "#details", "#planned-" + long + " .name", "#planned-" + long + " .text", "#planned-" + long + " .chip"} {
		b.sees(selector, hostile)
	}
	b.until(`window.hit ?? document.querySelector("main :is(img, script)")`, "null", equal)
	b.do(chromedp.EmulateViewport(360, 740))
	b.until("document.documentElement.scrollWidth", "360", equal)

	b.click("#beads a", "Do next")
	b.click(".head button", "Approve")
	b.seesNo("main", "Read the plan")
	b.open("/projects/shop/beads/e")
	b.click(".callout a", "Read the plan")
	b.sees("#planned-next", "approved by itself")
	b.click(".head button", "Reject")
	b.sees("dialog", "each bead that it holds: 2 in all")
	b.fill("[name=reason]", "Too <b>coarse</b>\r")
	b.sees("#standing", "Too <b>coarse</b>")
	c.Get("/projects/shop/beads/e").Has("status", "closed", "closeReason", "Too <b>coarse</b>")
	c.Get("/projects/shop/beads/next").Has("ready", false, "blockedBy.#", 1) // It was approved, but needs a bead that is now rejected.
}

func TestAReplanShowsEachChangeAndWhatItsApprovalLeftAlone(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	withPlanner(c, epic("e"), client.NewBead{ID: "a", Title: "Do a", Parent: "e", Labels: []string{"fp:all"}}, under("e", task("b", "a")),
		client.NewBead{ID: "c", Title: "Do c", Parent: "e", Type: "feature"})
	b.open("/projects/shop/audit?epic=e")
	b.click("button", "Replan")
	b.click("dialog button", "Replan")
	b.sees("h1", "Replan e")
	id := b.eval(`location.pathname.split("/").pop()`)
	lab := c.Agent("lab", 1)
	lab.Sync(lab.Begin(id).Result(`{"beads": [{"id": "a", "labels": ["fp:a"]}, {"id": "b", "labels": ["fp:b"], "dependsOn": []},
		{"id": "c", "type": "task", "dependsOn": ["a"], "priority": 0}]}`))

	const facts = `.querySelector(".facts").innerText.replace(/\s+/g, " ")`
	b.until(find("#planned-a")+facts, "Loses fp:all Gains fp:a", equal)
	b.until(find("#planned-b")+facts, "Gains fp:b No longer after a", equal)
	b.until(find("#planned-c")+facts, "Type feature → task Now after a", equal)
	b.sees("#totals .stat:nth-child(3)", "1 → 2")
	b.sees("#notes", "c keeps its priority")

	c.Post("/projects/shop/beads/c/close", nil).OK()
	b.open("/inbox")
	b.click("#inbox button", "Approve")
	b.sees("#toasts", "c is closed")
	b.open("/projects/shop/beads/" + id)
	b.sees("#planned-c", "Not applied")
	b.seesNo("#planned-a", "Not applied")
}

func TestOnlyAMemberAsksForRetriesAndDecidesAPlan(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	withPlanner(c)
	reader, member := signedIn(t, c, c.Grant(`{"role": "reader"}`).Token), signedIn(t, c, c.Grant(`{"role": "member"}`).Token)
	offered := func(path string, controls ...string) {
		t.Helper()
		for _, control := range controls {
			if strings.Contains(reader.ask(path, nil, http.StatusOK).body, control) || !strings.Contains(member.ask(path, nil, http.StatusOK).body, control) {
				t.Errorf("%s does not offer %s to the member alone", path, control)
			}
		}
	}
	shows := func(path, text string) {
		t.Helper()
		if !strings.Contains(reader.ask(path, nil, http.StatusOK).body, text) {
			t.Errorf("%s lacks %q", path, text)
		}
	}
	offered("/projects/shop/audit", `/shop/plan"`, "/shop/replan")
	reader.ask("/projects/shop/plan", url.Values{"text": {"A shop"}}, http.StatusForbidden)
	member.ask("/projects/shop/plan", url.Values{"text": {" "}}, http.StatusBadRequest)

	id := requestPlan(c, "")
	path := "/projects/shop/beads/" + id
	lab := c.Agent("lab", 1)
	for range 3 {
		lab.Sync(lab.Begin(id).Result(plannerAnswer("", task("a", "b"), task("b", "a"))))
	}
	c.Await("/projects/shop/plans/"+id, "state", "failed")
	shows(path, "cycle")
	shows("/projects/shop", "cycle") // although the board has no beads
	shows(path+"/task", "A shop")
	offered(path, id+"/retry", id+"/reject")

	member.ask(path+"/retry", url.Values{}, http.StatusOK)
	lab.Sync(lab.Begin(id).Result(plannerAnswer("", task("a"))))
	c.Await("/projects/shop/plans/"+id, "state", "awaiting-approval")
	offered(path, id+"/approve", id+"/reject")
	offered("/inbox", id+"/approve", id+"/reject")
	shows("/inbox", "Read the plan")

	var again struct{ Location string }
	if err := json.Unmarshal([]byte(member.ask("/projects/shop/plan", url.Values{"text": {"A shop\r\n"}}, http.StatusOK).body), &again); err != nil || !strings.HasPrefix(again.Location, path) {
		t.Fatalf("the same text leads to %q (%v), and not to its plan", again.Location, err)
	}
	shows(again.Location, "This was asked for before")
}

func TestTheSettingsNameThePlanner(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	v := signedIn(t, c, controllertest.AdminToken)
	for settings, want := range map[string]string{
		`{"workers": {"default": {"command": ["work"]}}}`:                                        "None",
		`{"workers": {"default": {"coder": "claude"}}}`:                                          "default",
		`{"workers": {"architect": {"command": ["plan"]}}, "planning": {"worker": "architect"}}`: "architect",
	} {
		c.Put("/projects/shop", settings).OK()
		if !strings.Contains(v.ask("/projects/shop/settings", nil, http.StatusOK).body, "<dt>Planner</dt><dd>"+want+"</dd>") {
			t.Errorf("with %s, the planner is not %s", settings, want)
		}
	}
}
