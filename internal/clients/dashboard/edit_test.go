package dashboard_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

const beadA = "/projects/shop/beads/a"

func TestAnEditLeavesUntouchedTextAndOthersChangesAlone(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	const title, description, design = "Two\nlines", "\n  </textarea><b>bold</b> &amp;\r\nmixed\rends\n\n", "one\r\ntwo"
	plan(c, client.NewBead{ID: "a", Title: title, Description: description, Design: design, Labels: []string{"keep,whole", "old"}})
	for range 5 { // No form or request could carry these notes.
		c.Patch(beadA, client.BeadPatch{AppendNotes: strings.Repeat("%%%%%%% ", 40_000)}).OK()
	}
	notes := c.Get(beadA).Get("notes").String()
	b.open(beadA)
	b.click(".head button", "Edit")
	b.fill("[name=labels]", "keep,whole, new")
	b.eval(find("[name=priority]") + `.value = "0"`)
	b.eval(find("[name=design]") + `.value += "\nthree"`)
	c.Patch(beadA, `{"acceptanceCriteria": "theirs", "addLabels": ["theirs"]}`).OK()
	b.click("dialog button", "Save")

	b.sees("#toasts", "Saved a")
	c.Get(beadA).Has("title", title, "description", description, "design", design+"\r\nthree", "acceptanceCriteria", "theirs", "notes", notes,
		"priority", 0, "labels", []string{"keep,whole", "theirs", "new"})
}

func TestARefusedEditKeepsWhatWasTypedAndShowsTheOthersVersion(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	plan(c, task("a"))
	b.open(beadA)
	b.expect("400")
	b.expect("409")
	b.click(".head button", "Edit")
	b.fill("[name=description]", "Mine")
	b.fill("[name=title]", " \r")
	b.sees("#error-title", "needs a title")
	b.fill("[name=title]", "Better")
	b.fill("[name=labels]", strings.Repeat("x", 256)+"\r")
	b.sees("#error-labels", "255 bytes")
	b.fill("[name=labels]", "x")

	c.Patch(beadA, `{"description": "<i>Theirs</i>"}`).OK()
	b.click("dialog button", "Save")
	b.sees("#theirs-description pre", "<i>Theirs</i>")
	b.sees("[data-form-error]", "Nothing is saved yet")
	c.Get(beadA).Has("title", "Do a", "description", "<i>Theirs</i>")

	b.click("#theirs-description label", "Replace")
	b.click("dialog button", "Save")
	c.Await(beadA, "title", "Better", "description", "Mine", "labels", []string{"x"})
}

func TestARunningBeadShowsWhenItPrintedAndIsNudged(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	plan(c, task("a"))
	lab := c.Agent("lab", 1)
	p := lab.Begin("a")
	b.open("/projects/shop")
	b.sees("#bead-a", "no output yet")
	lab.Sync(printing(p, 0, "thinking\n"))
	b.sees("#bead-a", "printed ")
	b.open("/agents/lab")
	b.sees("#peer-"+p.ID, "Printed ")
	b.open(beadA)
	b.sees("#attempts", "printed ")

	b.click(".head button", "Nudge")
	b.fill("[name=message]", "Try <b>v2</b>")
	b.click("dialog button", "Stop and restart")
	b.sees("#comments", "Try <b>v2</b>")
	c.Await("/peers/"+p.ID, "desired", "stop")
	b.click(".head a", "Task")
	b.sees("#task", "Try <b>v2</b>")
}

func TestAReaderSeesTheTaskAndGetsNoForm(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	plan(c, task("a"))
	c.Agent("lab", 1).Begin("a")
	member, reader := signedIn(t, c, c.Grant(`{"role": "member"}`).Token), signedIn(t, c, c.Grant(`{"role": "reader"}`).Token)
	for _, action := range []string{"/edit", "/nudge"} {
		if strings.Contains(reader.ask(beadA, nil, http.StatusOK).body, beadA+action) || !strings.Contains(member.ask(beadA, nil, http.StatusOK).body, beadA+action) {
			t.Errorf("%s is not offered to the member alone", action)
		}
		reader.ask(beadA+action, url.Values{"labels": {"mine"}, "message": {"Stop"}}, http.StatusForbidden)
	}
	if body := reader.ask(beadA+"/task", nil, http.StatusOK).body; !strings.Contains(body, "For the worker default") {
		t.Errorf("the task's page is %s", body)
	}
}
