package dashboard_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// fileForApproval has a worker, which goes on running, file beads past the project's limit. It returns their ids.
func fileForApproval(c *controllertest.Cluster, titles ...string) (ids []string) {
	c.Post("/projects/shop/apply", `{"beads": [{"id": "filer", "title": "File more"}],
		"settings": {"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true, "followUps": {"depth": 0}}}}`).OK()
	worker := c.As(c.Agent("lab", 1).Begin("filer").Spec.Token)
	for _, title := range titles {
		ids = append(ids, worker.Post("/projects/shop/beads", client.NewBead{Title: title}).OK().Get("id").String())
	}
	return ids
}

func TestHeldBeadsAreApprovedAndRejectedWhereverTheyShow(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	b.sees("#attention", "All clear")
	ids := fileForApproval(c, "First", "Second", "Third", "Fourth")
	bead := func(n int) string { return "/projects/shop/beads/" + ids[n] }

	b.sees("#attention", "4 items")
	b.seesNo("#attention", "All clear")
	b.sees("#attention li", "heddle approve "+ids[0])
	b.click("#attention button", "Approve")
	c.Await(bead(0), "status", "open")

	b.click("nav a", "Inbox")
	b.sees("#inbox li", "Second")
	b.click("#inbox button", "Reject")
	b.expect("400")
	b.click("dialog button", "Reject")
	b.sees("#error-reason", "Say why")
	b.fill("[name=reason]", "Out of scope\r")
	c.Await(bead(1), "status", "closed", "closeReason", "Out of scope")
	b.seesNo("#inbox", "Second")

	b.open("/projects/shop")
	b.sees(".held", "Approval")
	b.seesNo("#column-done", "Approval")
	b.click(fmt.Sprintf("[id='held-%s'] button", ids[2]), "Approve")
	b.sees("#column-ready", "Third")

	b.click(".held a", "Fourth")
	b.sees("#hold", c.Get(bead(3)).Get("hold.reason").String())
	b.click(".head button", "Approve")
	b.sees(".head .badge", "Ready")
	b.open("/")
	b.sees("#attention", "All clear")
}

func TestAQuestionIsShownAsTextAndAnswered(t *testing.T) {
	const question = "Which port? <b>80</b>"
	c, b := start(t, controllertest.Options{})
	plan(c, task("a"))
	lab := c.Agent("lab", 1)
	p := lab.Begin("a")
	worker := c.As(p.Spec.Token)
	worker.Post("/projects/shop/beads/a/comments", client.NewComment{Text: question}).OK()
	worker.Patch("/projects/shop/beads/a", `{"status": "blocked", "addLabels": ["Human"]}`).OK()
	lab.Sync(p.Exit(0))

	b.sees("#attention .badge", "Question")
	b.sees("#attention li", question)
	b.click("#attention a", "Do a")
	b.sees("#hold", question)
	b.click(".head button", "Answer")
	b.sees("dialog", question)
	b.until("document.activeElement.name", "answer", equal)
	b.press("8080")
	b.click("dialog button", "Answer and retry")
	c.As(lab.Begin("a").Spec.Token).Get("/bead-file").Has("comments.#.text", []string{question, "8080"})
}

func TestABeadThatNoAgentCanRunIsMarkedOnTheBoard(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	c.Agent("lab", 1)
	c.Post("/projects/shop/apply", `{"beads": [{"id": "train", "title": "Train"}, {"id": "tune", "title": "Tune"}, {"id": "mine", "title": "Mine", "labels": ["no-dispatch"]}],
		"settings": {"workers": {"default": {"command": ["work"], "secrets": ["GPU_KEY"]}}, "dispatch": {"enabled": true}}}`).OK()
	c.Pass()
	b.open("/projects/shop")
	b.sees("#bead-train .badge", "Stuck")
	b.sees("#bead-tune .badge", "Stuck")
	b.seesNo("#bead-mine", "Stuck")
	b.sees("#attention li", "GPU_KEY")
	b.click("#attention a", "in the inbox")
	b.sees("#inbox li", "GPU_KEY")
}

func TestAPausedProjectIsResumedFromTheInbox(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	plan(c, task("a"))
	c.Post("/projects/shop/pause", nil).OK()
	c.Agent("lab", 1).Work(controllertest.Succeed)
	b.click("#attention button", "Resume")
	c.Await("/projects/shop/beads/a", "status", "closed")
}

func TestAHostsFaultIsDismissed(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	plan(c, task("a"))
	lab := c.Agent("lab", 1)
	for range 3 {
		lab.Sync(lab.AwaitCount(1)[0].Fault(client.FaultHost, "invalid log driver"))
	}
	b.sees("#attention", "invalid log driver")
	b.holds("Boolean(" + find("#attention a[href='/agents/lab']") + ")")
	b.click("#attention button", "Dismiss")
	b.sees("#toasts", "Dismissed")
	b.sees("#attention", "All clear")
}

func TestTheInboxIsPagedAndOffersAReaderNoButtons(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	var titles []string
	for i := range 52 {
		titles = append(titles, fmt.Sprint("Filed ", i))
	}
	ids := fileForApproval(c, titles...)
	member := signedIn(t, c, c.Grant(`{"role": "member", "project": "shop"}`).Token)
	reader := signedIn(t, c, c.Grant(`{"role": "reader"}`).Token)

	if !strings.Contains(member.ask("/", nil, http.StatusOK).body, "47 more in the inbox") {
		t.Error("the overview does not count the items that it leaves out")
	}
	_, link, _ := strings.Cut(member.ask("/inbox", nil, http.StatusOK).body, `href="/inbox?after=`)
	cursor, _, _ := strings.Cut(link, `"`)
	if rest := member.ask("/inbox?after="+cursor, nil, http.StatusOK).body; strings.Count(rest, `class="need"`) != 2 || !strings.Contains(rest, "Filed 51") {
		t.Errorf("the second page is %s", rest)
	}
	for _, path := range []string{"/", "/inbox", "/projects/shop", "/projects/shop/beads/" + ids[0]} {
		const button = ">Approve</button>"
		if strings.Contains(reader.ask(path, nil, http.StatusOK).body, button) || !strings.Contains(member.ask(path, nil, http.StatusOK).body, button) {
			t.Errorf("%s does not offer Approve to the member alone", path)
		}
	}
	reader.ask("/projects/shop/beads/"+ids[0]+"/approve", url.Values{}, http.StatusForbidden)
	reader.ask("/inbox/dismiss?id=any", url.Values{}, http.StatusForbidden)
	member.ask("/inbox?project=other", nil, http.StatusForbidden)
}
