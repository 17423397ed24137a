package dashboard_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
)

const (
	queuePage = "/projects/shop/queue"
	changes   = "/projects/shop/changes"
)

// gitHost is the one agent of a project that has a repository.
type gitHost struct {
	*controllertest.GitAgent
	cluster *controllertest.Cluster
}

// planLanding makes the project shop, with a repository in which test.sh is protected.
func planLanding(c *controllertest.Cluster, repository client.Repository, beads ...client.NewBead) gitHost {
	host := gitHost{c.GitAgent("lab", 8, gitsim.New(gitsim.Files{"test.sh": "test"})), c}
	repository.URL, repository.Gate = "/srv/shop.git", "tests"
	c.Post("/projects/shop/apply", client.Plan{Beads: beads, Settings: &client.Settings{
		Repository: &repository,
		Workers:    map[string]client.Worker{"default": {Command: []string{"work"}}, "tests": {Command: []string{"sh", "test.sh"}}, "reviewer": {Command: []string{"review"}}},
		Dispatch:   client.Dispatch{Enabled: true, MaxAttempts: 1},
	}}).OK()
	return host
}

// await works until GET path has the field at the value.
func (h gitHost) await(path, field, want string) {
	h.Until(func() error {
		if reply := h.cluster.Get(path); reply.Get(field).String() != want {
			return fmt.Errorf("%s does not have %s = %s: %s", path, field, want, reply.Body)
		}
		return nil
	})
}

// sees checks that a page has each text, or lacks it if it starts with "!".
func (v *visitor) sees(path string, texts ...string) {
	v.t.Helper()
	body := v.ask(path, nil, http.StatusOK).body
	for _, text := range texts {
		if text, lacks := strings.CutPrefix(text, "!"); strings.Contains(body, text) == lacks {
			v.t.Errorf("that %s has %q is %t:\n%s", path, text, lacks, body)
		}
	}
}

func TestChangesAreDecidedAndSeenToLandWithoutReloading(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	host := planLanding(c, client.Repository{}, task("a"), task("b"))
	host.Submit("a", gitsim.Files{"test.sh": "<b>true</b>"})
	host.await(changes+"/1", "state", "awaiting-approval")

	b.click("#attention a", "Review the change")
	b.sees("#diff .added", "<b>true</b>")
	b.sees("#files", "test.sh Protected")
	b.click(".head button", "Reject")
	b.expect("400")
	b.click("dialog button", "Send it back")
	b.sees("#error-reason", "Say why")
	b.fill("[name=reason]", "Keep the tests")
	b.click("dialog button", "Send it back")
	b.sees(".head .badge", "Sent back")
	b.sees("#detail", "Keep the tests")
	b.sees("#diff .added", "<b>true</b>") // A live update has no diff, and must leave this one.

	host.Submit("b", gitsim.Files{"b.txt": "b"})
	first := host.Next("b", "gate")
	host.Submit("a", gitsim.Files{"test.sh": "better"})
	b.click("#newer a", "change 3")
	b.click(".head button", "Approve")
	second := host.Next("a", "gate")
	host.Sync(printing(second.Peer, 0, "1 of 2\n"))
	b.sees("#runs .log", "1 of 2")
	host.Sync(printing(second.Peer, len("1 of 2\n"), "2 of 2\n"))
	b.sees("#runs .log", "2 of 2")

	b.click(".crumbs a", "shop")
	rail := func(want string) {
		t.Helper()
		b.until(`[...document.querySelectorAll(".stop")].map(s => s.id + ":" + (s.querySelector(".badge")?.textContent.trim() ?? "")).join(" ")`, want, equal)
	}
	rail("tip: change-2:Testing change-3:Testing")
	b.pin()
	b.sees("#change-3 .check", "Gate · lab")
	b.sees("#sent-back", "Keep the tests")
	host.End(second, nil, second.Exit(0))
	rail("tip: change-2:Testing change-3:Passed")
	host.End(first, nil, first.Exit(0))
	host.await(changes+"/3", "state", "landed")
	rail("change-2: change-3: tip:")
	b.sees("#branch", "2 commits ahead of main")
	b.stillPinned()
}

func TestEachRoleIsOfferedOnlyTheDecisionsThatItMayMake(t *testing.T) {
	t.Parallel()
	const approve, reject = ">Approve</button>", `/reject"`
	c := controllertest.Start(t, controllertest.Options{})
	host := planLanding(c, client.Repository{Land: "approve"}, task("a"), task("b"))
	host.Submit("a", gitsim.Files{"test.sh": "true"})
	host.Submit("b", gitsim.Files{"b.txt": "b"})
	host.await(changes+"?state=awaiting-approval", "items.#", "2")
	reader, member := signedIn(t, c, c.Grant(`{"role": "reader"}`).Token), signedIn(t, c, c.Grant(`{"role": "member"}`).Token)

	reader.sees(queuePage, "Awaiting approval", "/srv/shop.git", "!Fetch now")
	reader.sees(changes+"/2", "b.txt", "!"+approve, "!"+reject)
	reader.sees("/projects/shop/beads/b", "!Retry clean")
	for _, action := range []string{changes + "/2/approve", changes + "/2/reject", queuePage + "/fetch", queuePage + "/catch-up", "/projects/shop/beads/b/retry-clean"} {
		reader.ask(action, url.Values{"reason": {"No"}}, http.StatusForbidden)
	}
	for _, path := range []string{"/", "/inbox", "/projects/shop", "/projects/shop/beads/b"} {
		member.sees(path, `href="`+changes+`/2">Review the change`, "!"+approve)
	}
	member.sees(changes+"/1", "Only an admin", reject, "!"+approve)
	member.ask(changes+"/1/approve", url.Values{}, http.StatusForbidden)
	member.sees(changes+"/2", approve, reject)
	member.ask(changes+"/2/approve", url.Values{}, http.StatusOK)
	c.Get(changes).Has("items.#.state", []string{"awaiting-approval", "queued"})

	c.Put("/projects/other", `{}`).OK()
	outsider := signedIn(t, c, c.Grant(`{"role": "member", "project": "other"}`).Token)
	outsider.ask(changes+"/1/diff", nil, http.StatusForbidden)
	outsider.ask("/projects/other/changes/1", nil, http.StatusNotFound)
	outsider.sees("/projects/other", "!>Queue")
	outsider.sees("/projects/other/queue", "has no repository")
}

func TestAnOldPageDecidesNothingAboutANewerChange(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	host := planLanding(c, client.Repository{Land: "approve"}, task("a"))
	v := signedIn(t, c, controllertest.AdminToken)
	host.Submit("a", gitsim.Files{"a.txt": "first"})
	host.await(changes+"/1", "state", "awaiting-approval")
	v.ask(changes+"/1/reject", url.Values{"reason": {"Again"}}, http.StatusOK)
	host.Submit("a", gitsim.Files{"a.txt": "second"})
	host.await(changes+"/2", "state", "awaiting-approval")

	v.sees(changes+"/1", "Sent back", `href="`+changes+`/2"`, "!>Approve<", `!/reject"`)
	for _, old := range []string{changes + "/1", "/projects/shop/beads/a"} {
		v.ask(old+"/approve", url.Values{}, http.StatusConflict)
		v.ask(old+"/reject", url.Values{"reason": {"No"}}, http.StatusConflict)
	}
	c.Get(changes+"/2").Has("state", "awaiting-approval")
}

func TestAHugeDiffIsBoundedOnItsPageAndWholeAsPlainText(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	host := planLanding(c, client.Repository{}, task("a"))
	edits := gitsim.Files{"test.sh": "<script>sly()</script>"}
	for i := range 300 {
		edits[fmt.Sprintf("<i>%03d", i)] = strings.Repeat("filler\n+", 99) + "filler"
	}
	host.Submit("a", edits)
	host.await(changes+"/1", "state", "awaiting-approval")
	v := signedIn(t, c, controllertest.AdminToken)

	v.sees(changes+"/1", "too long to show whole", "270 more files not shown", "301 files", "Only the first 200", "&lt;script&gt;sly()", "!<script>sly", "!<i>")
	if n := strings.Count(v.ask(changes+"/1", nil, http.StatusOK).body, "filler"); n != 3000 {
		t.Errorf("the page has %d of the 30,000 lines", n)
	}
	if strings.Contains(v.ask(changes+"/1", nil, http.StatusOK, "Heddle-Script", "1").body, "filler") {
		t.Error("a live update carries the diff again")
	}
	raw := v.ask(changes+"/1/diff", nil, http.StatusOK)
	if raw.body != c.Get(changes+"/1/diff").Body || raw.header.Get("Content-Type") != "text/plain; charset=utf-8" || raw.header.Get("X-Content-Type-Options") != "nosniff" {
		t.Errorf("the raw diff has %d bytes, and the headers %v", len(raw.body), raw.header)
	}
}

func TestABeadShowsItsChangesAndChecksAndIsRetriedClean(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	host := planLanding(c, client.Repository{Review: "reviewer"}, task("a"))
	v := signedIn(t, c, controllertest.AdminToken)
	const bead = "/projects/shop/beads/a"
	v.sees(bead, "!Retry clean")
	v.sees("/agents/lab", "<dt>Repositories</dt><dd>*</dd>")
	v.sees("/docs", "Changes, and the branch that they land on", "/branch/catch-up")

	host.Submit("a", gitsim.Files{"a.txt": "a"})
	review := host.Next("a", "review")
	v.sees("/projects/shop", "In review", `href="`+queuePage+`"`)
	v.sees(queuePage, `id="review-1"`)
	host.Sync(printing(review.Peer, 0, "It reads well\n"))
	host.End(review, nil, review.Result(`{"approve": true}`))
	host.Next("a", "gate")
	v.sees("/projects/shop", "Testing")
	v.sees(bead, `href="`+changes+`/1"`, ">Attempt 1<", ">Review of attempt 1<", ">Gate of attempt 1<", "Retry clean")
	v.sees(changes+"/1", "!It reads well")
	v.sees(changes+"/1?peer="+review.ID, "It reads well")

	v.sees(bead+"/retry-clean", "afresh")
	v.ask(bead+"/retry-clean", url.Values{}, http.StatusOK)
	if again := host.Next("a", "work"); again.Files["a.txt"] != "" {
		t.Errorf("the next attempt starts from %v", again.Files)
	}
	v.sees(changes+"/1", "Withdrawn")
}

func TestARedBranchIsShownAndTestedAgain(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	host := planLanding(c, client.Repository{}, task("a"))
	v := signedIn(t, c, controllertest.AdminToken)
	host.Submit("a", gitsim.Files{"a.txt": "a"})
	for range 4 {
		host.Gate("a", 1)
	}
	host.await("/projects/shop/branch", "red", "true")

	const cause, retry = "with none applied", "/projects/shop/beads/a/retry"
	v.sees(queuePage, "The branch is red", cause, "Gate without it", `action="`+retry+`"`)
	v.sees("/projects/shop/beads/a", cause)
	v.sees("/inbox", cause, `href="`+queuePage+`"`, `!action="/projects/shop/retry"`)
	v.ask(retry, url.Values{}, http.StatusOK)
	host.Gate("a", 0)
	host.await("/projects/shop/branch", "obstacles.#", "0")
	v.sees(queuePage, "!The branch is red")
}

func TestABranchThatIsBehindIsFetchedAndCaughtUp(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	host := planLanding(c, client.Repository{}, task("a"))
	v := signedIn(t, c, c.Grant(`{"role": "member"}`).Token)
	host.Submit("a", gitsim.Files{"a.txt": "a"})
	host.Gate("a", 0)
	host.await("/projects/shop/progress", "settled", "true")
	v.sees(queuePage, "1 commit ahead of main", "Fetch now", "!Catch up")

	host.Remote.Head = host.Remote.Edit(host.Remote.Head, gitsim.Files{"theirs.txt": "t"}, "Theirs")
	var asking sync.WaitGroup // Both requests wait for the host to fetch.
	asking.Go(func() { v.ask(queuePage+"/fetch", url.Values{}, http.StatusOK) })
	host.await("/projects/shop/branch", "behind", "1")
	asking.Wait()
	v.sees(queuePage, "1 commit ahead of main, 1 behind", "Catch up")
	asking.Go(func() { v.ask(queuePage+"/catch-up", url.Values{}, http.StatusOK) })
	host.await(changes+"/2", "state", "testing")
	asking.Wait()
	v.sees(changes+"/2", "no edits of its own")
	host.Gate(c.Get(changes+"/2").Get("beadId").String(), 0)
	host.await(changes+"/2", "state", "landed")
	v.sees("/projects/shop/beads/"+c.Get(changes+"/2").Get("beadId").String(), ">Gate of the merge<", "!attempt 0")
	v.sees(queuePage, "!behind", "!Catch up")
}

func TestAChangeThatTheGateSentBackOpensOnTheLogOfItsFailure(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	host := planLanding(c, client.Repository{}, task("a"))
	host.Submit("a", gitsim.Files{"a.txt": "a"})
	for run, code := range []int{1, 1, 0} {
		gate := host.Next("a", "gate")
		host.Sync(printing(gate.Peer, 0, fmt.Sprintf("run %d\nthe end\n", run+1)))
		host.End(gate, nil, gate.Exit(code))
	}
	host.await(changes+"/1", "state", "rejected")
	signedIn(t, c, controllertest.AdminToken).sees(changes+"/1", "Sent back", "Gate without it", "run 2\n", "!run 3\n")
}

func TestLandedWorkThatLeftTheBranchIsShownAndDismissed(t *testing.T) {
	t.Parallel()
	const dismiss = "/inbox/dismiss?id=project%3Ashop%3Alanded_dropped"
	c := controllertest.Start(t, controllertest.Options{})
	host := planLanding(c, client.Repository{}, task("a"))
	v := signedIn(t, c, c.Grant(`{"role": "member"}`).Token)
	host.Submit("a", gitsim.Files{"a.txt": "a"})
	host.Gate("a", 0)
	host.await("/projects/shop/progress", "settled", "true")

	host.Remote.Branch = host.Remote.Head
	var asking sync.WaitGroup
	asking.Go(func() { v.ask(queuePage+"/fetch", url.Values{}, http.StatusOK) })
	host.await("/inbox", "total", "1")
	asking.Wait()
	v.sees("/inbox", `href="`+queuePage+`">Landed work is no longer on heddle`, dismiss)
	v.ask(dismiss, url.Values{}, http.StatusOK)
	v.sees("/inbox", "All clear")
}
