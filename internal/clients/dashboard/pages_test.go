package dashboard_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// start gives a cluster, and a tab that an admin's link has signed in.
func start(t *testing.T, options controllertest.Options) (*controllertest.Cluster, *tab) {
	t.Helper()
	t.Parallel()
	c := controllertest.Start(t, options)
	b := newTab(t, c.URL())
	b.open(c.Post("/sign-in-links", nil).OK().Get("path").String())
	return c, b
}

// plan makes the project shop, which dispatches and gives each bead one attempt.
func plan(c *controllertest.Cluster, beads ...client.NewBead) {
	c.Post("/projects/shop/apply", client.Plan{Beads: beads, Settings: &client.Settings{
		Workers:        map[string]client.Worker{"default": {Command: []string{"work"}}},
		Dispatch:       client.Dispatch{Enabled: true, MaxAttempts: 1},
		EpicValidation: client.EpicValidation{DocsUpdate: new(false)},
	}}).OK()
}

func task(id string, after ...string) client.NewBead {
	return client.NewBead{ID: id, Title: "Do " + id, DependsOn: after}
}

func under(parent string, b client.NewBead) client.NewBead {
	b.Parent = parent
	return b
}

func epic(id string) client.NewBead { return client.NewBead{ID: id, Title: "Ship " + id, Type: "epic"} }

func printing(p controllertest.Peer, offset int, text string) client.PeerReport {
	report := p.Running()
	report.Log, report.LogOffset = []byte(text), int64(offset)
	return report
}

func TestSigningInWithATokenLeadsToThePageThatWasAskedFor(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	b := newTab(t, c.URL())
	b.open("/agents")
	b.expect("401")
	b.fill("#token", "not-a-token\r")
	b.sees("#token-error", "does not know the token")

	b.signIn(controllertest.AdminToken)
	b.sees("main", "No agent has joined yet")
	if cookies := b.eval("document.cookie"); cookies != "" {
		t.Errorf("a script can read %q", cookies)
	}
	const background = "getComputedStyle(document.body).backgroundColor"
	before := b.eval(background)
	b.click("[data-theme-switch]", "")
	after := b.eval(background)
	if after == before {
		t.Errorf("the other theme has the same background, %s", after)
	}
	b.click("button", "Sign out")
	b.sees("h1", "Sign in")
	b.until(background, after, equal)
}

func TestANewCapacityIsApplyingUntilTheAgentAcknowledges(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	lab := c.Agent("lab", 4)
	b.open("/agents")
	b.pin()
	b.sees("#agent-lab", "CLI default")
	b.seesNo("#agent-lab", "Applying…")

	b.click("#agent-lab button", "⚙")
	b.click("dialog label", "Custom for this Agent")
	b.fill("[name=capacity]", "12\r")
	b.sees("#agent-lab .capacity", "4 → 12")
	b.sees("#agent-lab .capacity", "Override")
	b.sees("#agent-lab .capacity", "Applying…")

	lab.Sync() // hears of it
	lab.Sync() // acknowledges
	b.seesNo("#agent-lab", "Applying…")
	b.sees("#agent-lab .gauge", "0 / 12")
	b.stillPinned()
}

func TestAHostsFiguresAndGPUsAreShownWhileItIsOnline(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	lab := c.Agent("lab", 4, func(r *client.Registration) {
		r.Gpus, r.Host = []string{"0", "1"}, &client.HostStatus{Cpus: 16, Load: new(3.2), DiskBytes: 1 << 40, DiskFreeBytes: new(int64(5 << 30))}
	})
	c.Run("{action: join, peer: {image: x, gpus: 1}}")
	p := lab.AwaitCount(1)[0]
	b.open("/agents")
	b.sees("#agent-lab", "1/2 GPUs in use")
	b.sees("#agent-lab .host", "3.2/16")
	b.sees("#agent-lab .host .tone-warning", "5 GiB")
	testkit.Must(lab.Send(t.Context(), client.Report{Leaving: true}))
	b.seesNo("#agent-lab", "3.2/16")
	b.click("#agent-lab a", "lab")
	b.sees(".facts", "1: free")
	b.click(".facts a", "peer "+p.ID)
	b.sees("aside .facts", "GPUs")
}

func TestAnOfflineAgentIsSetDisabledAndDrainedByKeyboard(t *testing.T) {
	c, b := start(t, controllertest.Options{OnlineWindow: 200 * time.Millisecond})
	c.Agent("lab", 4)
	c.Put("/agents/lab/capacity", `{"capacity": 2}`).OK()
	b.sees("#attention", "lab is offline")
	b.open("/agents")

	b.tabTo("Disable")
	b.press(kb.Enter)
	c.Await("/agents/lab", "enabled", false)
	b.sees("#agent-lab", "Enable")

	b.tabTo("Drain")
	b.press(kb.Enter)
	b.expect("400")
	b.fill("[name=deadline]", "soon\r")
	b.sees("#error-deadline", `"soon" is not a duration`)
	b.fill("[name=deadline]", "1h\r")
	b.sees("#toasts", "Draining lab")
	if !c.Get("/agents/lab").Get("drainAt").Exists() {
		t.Error("the agent has no drain deadline")
	}

	b.tabTo("Settings")
	b.press(kb.Enter)
	b.sees("dialog", "This agent is offline")
	b.press(kb.ArrowUp + kb.Enter)
	c.Await("/agents/lab", "capacityOverride", nil)
	b.sees("#agent-lab .capacity", "CLI default")
	b.sees("#agent-lab .capacity", "Applying…")

	b.click("#agent-lab a", "lab")
	b.click("button", "Forget")
	b.expect("404") // The agent's page may refresh once more before it is left.
	b.click("dialog button", "Forget")
	b.sees("main", "No agent has joined yet")
}

func TestAGraphRunsToItsEndWithoutReloading(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	plan(c, task("a"), task("left", "a"), task("right", "a"), task("z", "left", "right"))
	b.open("/projects/shop/graph")
	b.pin()
	stages := func(want string) {
		t.Helper()
		b.until(`[...document.querySelectorAll(".node")].map(n => n.classList[1].slice("tone-".length)).join(" ")`, want, equal)
	}
	stages("ready idle idle idle")

	const place = `(r => [r.x, r.y, r.width].map(Math.round))(document.querySelector("#node-a").getBoundingClientRect())`
	seen := map[string]bool{b.eval(place): true}
	for name, move := range map[string]func(){
		"zooming":  func() { b.click("[data-zoom='-']", "") },
		"a key":    func() { b.eval(find("[data-graph]") + ".focus()"); b.press(kb.ArrowLeft) },
		"dragging": func() { b.do(chromedp.DragAndDropXY(600, 220, 640, 290)) },
	} {
		move()
		if seen[b.eval(place)] {
			t.Errorf("%s did not move the graph", name)
		}
		seen[b.eval(place)] = true
	}
	moved := b.eval(place)

	lab := c.Agent("lab", 2)
	first := lab.Begin("a")
	stages("running idle idle idle")
	lab.Sync(first.Exit(0))
	stages("done running running idle")
	lab.Work(controllertest.Succeed)
	stages("done done done done")
	b.stillPinned()
	b.until(place, moved, equal)

	b.click("#node-z a", "")
	b.sees("h1", "Do z")
	b.open("/")
	b.sees(".stat.tone-done strong", "4")
	b.sees("main", "4 beads closed in the last hour")
}

func TestALargeProjectOpensOnTheEpicThatIsAtWork(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	beads := []client.NewBead{epic("pay"), under("pay", task("pay.1")), under("pay", task("pay.2", "pay.1"))}
	beads[1].Priority = new(1)
	beads = append(beads, client.NewBead{ID: "alone", Title: "More urgent, but no picture", Priority: new(0)})
	for i := range 75 { // They are in pairs, since siblings would be folded.
		beads = append(beads, task(fmt.Sprint("other-", i)), task(fmt.Sprint("then-", i), fmt.Sprint("other-", i)))
	}
	plan(c, beads...)
	b.open("/projects/shop/graph")
	b.until(nodesDrawn, "pay,pay.1,pay.2", equal)

	b.fill("[name=around]", "nowhere\r")
	b.sees("#graph-error", `no bead "nowhere"`)
	b.fill("[name=around]", "other-7\r")
	b.until(nodesDrawn, "other-7,then-7", equal)
}

func TestHostileTextIsShownAsText(t *testing.T) {
	const hostile = `</title></svg><img src=x onerror="window.hit=1"><script>window.hit=1</script>'"&amp;`
	const id = `<i>"'?#%2F&`
	c, b := start(t, controllertest.Options{})
	plan(c,
		client.NewBead{ID: "e", Title: hostile, Type: "epic"},
		client.NewBead{ID: id, Title: hostile, Description: hostile, Labels: []string{hostile}, Parent: "e"},
		client.NewBead{ID: "short", Title: "<b>bold</b>", DependsOn: []string{id}})
	lab := c.Agent("lab", 1, func(r *client.Registration) { r.Labels = []string{hostile} })
	p := lab.Begin(id)
	lab.Sync(printing(p, 0, hostile))
	lab.Sync(p.Exit(1))

	shows := func(selectors ...string) {
		t.Helper()
		for _, selector := range selectors {
			b.sees(selector, hostile)
		}
		b.until(`window.hit ?? document.querySelector("main :is(img, script, i)")`, "null", equal)
	}
	shows("#attention") // it arrives by an update
	b.open("/agents")
	shows("#agent-lab")
	b.open("/projects/shop/epics")
	shows("#epic-e")
	b.open("/projects/shop/graph")
	shows(".node.tone-failed title", "[name=family]")
	b.sees("#node-short .title", "<b>bold</b>")
	b.open("/projects/shop")
	shows(".bead.tone-failed")
	b.click(".bead.tone-failed", "")
	shows("h1", "#text", ".log pre", "#edges", "#history")
	c.Patch("/projects/shop/beads/"+url.PathEscape(id), `{"description": "Plain"}`).OK()
	b.click("#history summary", "Earlier description")
	shows("#history details[open] pre")
	b.sees("title", id)
	b.click("a", "Whole log")
	b.until(`document.contentType + " " + document.body.textContent`, "text/plain "+hostile+"\n", equal)
}

func TestUpdatesKeepTheScrollTheDialogAndHalfTypedText(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	var beads []client.NewBead
	for i := range 20 {
		beads = append(beads, task(fmt.Sprint("old-", i)))
	}
	plan(c, append(beads, task("unmatched"))...)
	b.open("/projects/shop")
	b.press("/")
	b.until("document.activeElement.name", "q", equal)
	b.fill("[name=q]", "Do o")
	b.until("location.search", "?q=Do+o", equal)
	b.sees("#column-ready .count", "20")
	const scrolled = `document.querySelector("#column-ready .cards").scrollTop`
	b.eval(scrolled + " = 300")
	b.click("button", "New bead")
	b.fill("[name=title]", "Half a ti")

	c.Post("/projects/shop/pause", nil).OK() // puts a notice above everything
	c.Post("/projects/shop/beads/old-19/close", nil).OK()
	b.sees("#column-done", "Do old-19")
	b.sees("main", "No new peers start")
	b.seesNo("main", "unmatched")
	b.until(scrolled+` + " " + `+find("[name=q]")+".value", "300 Do o", equal)

	b.press("tle")
	b.expect("404")
	b.fill("[name=dependsOn]", "absent\r")
	b.sees("#error-dependsOn", "absent")
	b.fill("[name=dependsOn]", "old-1\r")
	b.sees("h1", "Half a title")
	b.sees(".callout", "waits for old-1")
}

func TestAPageSaysWhenItHasLostTheConnectionOrTheSession(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	token := c.Post("/tokens", `{"role": "reader"}`).OK()
	b := newTab(t, c.URL())
	b.open("/")
	b.signIn(token.Get("secret").String())
	b.sees("main", "No projects yet")
	b.pin()

	b.expect("ERR_")
	c.Replicas[0].Stop()
	b.sees("#offline:not([hidden])", "Connection lost")
	c.Replicas[0].Start()
	plan(c, task("a"))
	b.sees("main", "shop")
	b.holds(find("#offline") + ".hidden")

	b.expect("401")
	c.Delete("/tokens/" + token.Get("id").String()).OK()
	b.sees("#offline:not([hidden])", "You are signed out")
	b.stillPinned()
}

func TestABeadIsFollowedCanceledRetriedClosedAndReopened(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	plan(c, task("a"))
	b.open("/projects/shop/beads/a")
	b.pin()
	b.sees(".callout", "agent")

	lab := c.Agent("lab", 1)
	p := lab.Begin("a")
	lines := strings.Repeat("compiling\n", 100)
	lab.Sync(printing(p, 0, lines))
	b.sees(".log", "compiling")
	b.fill("[name=text]", "Looks slow")
	lab.Sync(printing(p, len(lines), lines+"linking\n"))
	b.sees(".log", "linking")
	b.holds(`(log => log.scrollTop > 0 && log.scrollHeight - log.scrollTop - log.clientHeight < 2)(` + find(".log pre") + ")")
	b.click("button", "Comment")
	b.sees("#comments article", "Looks slow")

	lab.Work(controllertest.Linger)
	b.click(".head button", "Cancel")
	b.fill("[name=reason]", "wrong branch\r")
	b.sees(".callout", "wrong branch")
	b.click(".head button", "Retry")
	b.sees(".head .badge", "Running")
	b.click(".head button", "Close")
	b.click("dialog button", "Close bead")
	b.sees(".head .badge", "Done")
	b.click(".head button", "Reopen")
	b.sees("#history", "Reopened")
	b.stillPinned()
}

func TestAnEpicShowsItsProgressAndTakesVerdicts(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	plan(c, epic("pay"), under("pay", task("pay.1")))
	c.Post("/projects/shop/beads/pay.1/close", nil).OK()
	b.click("#attention a", "Ship pay")
	b.sees("#epic .gauge", "1 / 1")

	b.click("button", "Give a verdict")
	b.fill("[name=gaps]", "Add refunds")
	b.click("dialog button", "Record")
	b.sees("#epic .round", "Goals not met")
	b.sees("#epic .gauge", "1 / 2")
	b.sees("#edges", "Add refunds")

	c.Post("/projects/shop/beads/pay.2/close", nil).OK()
	c.Post("/projects/shop/beads/pay/verdict", `{"met": false, "gaps": [{"title": "Add receipts"}]}`).OK()
	b.sees(".head .badge", "Parked")
	b.click("button", "Start a round")
	b.sees(".head .badge", "Awaiting verdict")
}

func TestTheBoardPausesResumesAndRetries(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	plan(c, task("a"))
	b.click("nav a", "Work")
	b.sees(".callout", "Work is ready, but none is running")
	lab := c.Agent("lab", 1)
	lab.Sync(lab.Begin("a").Exit(2))
	b.sees("#column-blocked", "exit code 2")

	b.click("button", "Pause")
	b.sees(".head .badge", "Paused")
	b.click("button", "Retry 1 failed")
	b.sees("#column-ready", "Do a")
	lab.Work(controllertest.Succeed)
	b.click("button", "Resume")
	b.sees("#column-done", "Do a")
}

func TestAScenarioIsValidatedStartedAndStopped(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	c.Agent("east", 3).Work(controllertest.Linger)
	c.Agent("west", 3).Work(controllertest.Linger)
	b.click("nav a", "Runs")
	b.sees("main", "No runs yet")
	b.click("a", "New run")

	b.expect("400")
	b.fill("[name=scenario]", "\rphases:\r- action: jion")
	b.click("button", "Validate")
	b.sees("#error-scenario", "line 3")
	b.eval(find("[name=scenario]") + ".value = " + find("aside pre") + ".textContent") // the page's own example
	b.click("button", "Validate")
	b.sees("output", "4 phases, starting 6 peers")

	b.click("button", "Start")
	b.sees("#peers", "6 peers on 2 agents")
	b.sees(".phase.active", "wait 30s")
	b.click("button", "Stop")
	b.click("dialog button", "Stop the run")
	b.sees(".head .badge", "Canceled")
}

func TestNoPageIsWiderThanANarrowWindow(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	long := strings.Repeat("unbroken", 7)
	plan(c, epic("e"), client.NewBead{ID: long, Title: long + long, Labels: []string{long}, Parent: "e"})
	lab := c.Agent(long, 2)
	p := lab.Begin(long)
	lab.Sync(printing(p, 0, long+long))
	c.Post("/runs", `{"phases": [{"action": "join", "group": "`+long+`", "peer": {"command": ["peer"]}}]}`).OK()
	lab.AwaitCount(2)

	b.do(chromedp.EmulateViewport(360, 740))
	for _, path := range []string{
		"/", "/inbox", "/agents", "/agents/" + long, "/projects/shop", "/projects/shop/graph", "/projects/shop/epics", "/projects/shop/beads/e",
		"/projects/shop/beads/" + long, "/peers/" + p.ID, "/runs", "/runs/new", "/runs/1", "/docs", "/login",
	} {
		b.open(path)
		if width := b.eval("document.documentElement.scrollWidth"); width != "360" {
			t.Errorf("%s is %s wide", path, width)
		}
	}
}

func TestTheReferenceLeadsFromAnOperationToItsErrorsAndExamples(t *testing.T) {
	_, b := start(t, controllertest.Options{})
	b.open("/docs")
	b.click("#claimBead a", "blocked")
	b.sees("dt:target", "blocked 409")
	b.click("#claimBead a", "ClaimRequest")
	b.sees(":target pre", `"lease": "10m"`)
	b.sees("#listEvents", "text/event-stream")
	if dead := b.eval(`[...document.querySelectorAll('.docs a[href^="#"]')].map(a => a.hash).filter(h => !document.getElementById(h.slice(1)))`); dead != "" {
		t.Errorf("these links lead nowhere: %s", dead)
	}
}
