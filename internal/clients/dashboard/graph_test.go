package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

const (
	nodesDrawn = `[...document.querySelectorAll(".node")].map(n => n.dataset.bead)`
	graphScale = `new DOMMatrix(document.querySelector(".world").style.transform).a`
	// fitted holds if the graph is all in the canvas, clear of the legend, and could not be much larger.
	fitted = `((world, frame, legend) =>
		world.left >= frame.left && world.right <= frame.right && world.top >= frame.top && world.bottom <= legend.top &&
		(world.width > 0.85 * frame.width || world.height > 0.7 * frame.height || ` + graphScale + ` > 1)
	)(...[".world", "[data-graph]", ".legend"].map(s => document.querySelector(s).getBoundingClientRect()))`
)

func TestAGraphIsFittedToTheWindowUntilItsUserZooms(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	chain := []client.NewBead{task("s0")}
	for i := range 13 {
		chain = append(chain, task(fmt.Sprint("s", i+1), fmt.Sprint("s", i)))
	}
	plan(c, chain...)
	b.open("/projects/shop/graph")
	b.holds(fitted)
	b.do(chromedp.EmulateViewport(360, 740))
	b.holds(find("#node-s13") + ".getBoundingClientRect().x == " + find("#node-s0") + ".getBoundingClientRect().x") // It flows down.
	b.holds(fitted)

	b.click("#node-s7 a", "") // It is too small to read, so this zooms in.
	b.holds(graphScale + " > 0.8")
	zoomed := b.eval(find(".world") + ".style.transform")
	c.Post("/projects/shop/beads", task("s14", "s13")).OK()
	b.sees(".caption", "15 beads")
	b.until(find(".world")+".style.transform", zoomed, equal)
	b.click("[data-zoom='0']", "")
	b.holds(fitted)
}

func TestAMatrixIsOneStageThatShowsAFailureAndOpensByKeyboard(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	c.Post("/projects/shop/apply", `{"settings": {"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true, "maxAttempts": 1}}, "beads": [
		{"id": "fetch", "title": "Fetch"},
		{"id": "train", "title": "Train", "dependsOn": ["fetch"], "matrix": {"a": [1, 2, 3, 4], "b": [1, 2, 3, 4, 5, 6]}},
		{"id": "plot", "title": "Plot", "dependsOn": ["train"]}]}`).OK()
	b.open("/projects/shop/graph")
	b.pin()
	b.until(nodesDrawn, "fetch,plot,train", equal)
	b.sees("#node-train .count", "×24")

	c.Agent("lab", 24).Work(func(p controllertest.Peer) *client.PeerReport {
		if p.BeadID == "train.a-3.b-2" {
			return new(p.Exit(1))
		}
		return controllertest.Succeed(p)
	})
	b.sees("#node-train.tone-failed title", "24 beads: 1 failed, 23 done")
	b.sees("#node-train .tally.tone-failed", "1")

	b.eval(find("#node-plot a") + ".focus()")
	b.press(kb.Tab + kb.Enter)
	b.until(`document.querySelectorAll("#node-train .member").length`, "25", equal) // with the matrix's own bead
	b.holds(fitted)
	// The members are in one frame, between the other two stages, and have no edges of their own.
	b.holds(`((fetch, frame, plot) => fetch.right < frame.left && frame.right < plot.left &&
		[...document.querySelectorAll(".member")].map(m => m.getBoundingClientRect()).every(m => m.left > frame.left && m.right < frame.right && m.bottom < frame.bottom)
	)(...["#node-fetch", ".frame", "#node-plot"].map(s => document.querySelector(s).getBoundingClientRect()))`)
	b.until(`document.querySelectorAll(".world .edge").length`, "2", equal)
	b.press(" ")
	b.until(`document.activeElement.getAttribute("aria-expanded") + document.querySelectorAll(".member").length`, "false0", equal)
	b.stillPinned()

	b.click("#fold-train", "")
	b.click(".member.tone-failed a", "")
	b.until("location.pathname", "/projects/shop/beads/train.a-3.b-2", equal)
}

func TestAMatrixThatIsDrawnInPartCountsAllItsChildrenAndShowsTheirFailures(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Post("/projects/shop/apply", `{"settings": {}, "beads": [{"id": "train", "title": "Train", "matrix": {"a": [1, 2, 3]}}]}`).OK()
	c.Post("/projects/shop/beads/train.a-3/cancel", nil).OK()
	// A child's neighbourhood has its parent, and none of its siblings.
	body := signedIn(t, c, controllertest.AdminToken).ask("/projects/shop/graph?around=train.a-1", nil, http.StatusOK).body
	for _, want := range []string{"3 beads: 1 failed, 2 ready · 2 drawn", `id="member-train.a-3"`} {
		if !strings.Contains(body, want) {
			t.Errorf("the page lacks %s: %s", want, body)
		}
	}
}

func TestAProjectOfHundredsOfSiblingsIsDrawnWhole(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	beads := []client.NewBead{task("fetch"), task("plot")}
	for i := range 250 {
		beads = append(beads, task(fmt.Sprint("train-", i), "fetch"))
		beads[1].DependsOn = append(beads[1].DependsOn, fmt.Sprint("train-", i))
	}
	plan(c, beads...)
	b.open("/projects/shop/graph")
	b.until(nodesDrawn, "fetch,plot,train-0", equal)
	b.sees(".fold title", "train-* · 250 beads: 250 blocked")
	b.open("/projects/shop/graph?around=train-7")
	b.sees(".member.focus", "train-7")
}
