package changes_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/gitsim"
)

func TestOnlyAnAdminApprovesAProtectedPath(t *testing.T) {
	w := start(t, "", task("a"))
	w.host.Submit("a", gitsim.Files{"test.sh": "true"})
	w.state("a", "awaiting-approval").Has("items.0.protected", []string{"test.sh"})
	w.Get("/inbox").Has("items.#.kind", []string{"approval"}, "items.0.beadId", "a", "items.0.changeId", "1", "items.0.holdsWork", true)
	w.await(project+"/progress", "settled", "true").Has("waiting", 1, "running", 0)
	if diff := w.Get(project + "/changes/1/diff").OK().Body; !strings.Contains(diff, "+true\n") {
		t.Errorf("the diff is %q", diff)
	}
	w.Grant(`{"role": "member"}`).Post(path("a")+"/approve", nil).Refused(http.StatusForbidden, "forbidden", "test.sh", "admin")
	w.Post(path("a")+"/approve", nil).OK()
	w.Post(path("a")+"/approve", nil).OK()
	w.Get("/inbox").Has("items.#", 0)
	w.host.Gate("a", 0)
	w.closed("a")
	w.Post(path("a")+"/approve", nil).OK()
	w.Post(project+"/changes/1/approve", nil).Has("state", "landed")
}

func TestARejectedChangeGoesBackWithTheReasonAndItsSuccessorNeedsApprovalAgain(t *testing.T) {
	w := start(t, "", task("a", `"labels": ["merge:manual"]`))
	w.host.Submit("a", own("a"))
	w.state("a", "awaiting-approval")
	member := w.Grant(`{"role": "member"}`)
	for range 2 {
		member.Post(path("a")+"/reject", `{"reason": "use tabs"}`).Has("attempts", 0, "commentCount", 1)
	}
	again := w.host.Submit("a", gitsim.Files{"a.txt": "tabs"})
	w.mentions(again.BeadFile, "lastFailure.cause", "rejected its change: use tabs")
	w.state("a", "awaiting-approval")
	member.Post(project+"/changes/1/approve", nil).Refused(http.StatusConflict, "not_held", "rejected")
	member.Post(project+"/changes/2/approve", nil).Has("state", "queued")
	w.host.Gate("a", 0)
	w.closed("a")
}

func TestWhatComesToNeedApprovalWhileItIsQueuedLeavesTheQueue(t *testing.T) {
	w := start(t, "", task("a"), task("b"))
	for _, id := range []string{"a", "b"} {
		w.host.Submit(id, own(id))
		w.host.Next(id, "gate")
	}
	w.Patch(path("a"), `{"addLabels": ["merge:manual"]}`).OK()
	w.Put(project, settings(`"protected": ["b.*"]`)).OK()
	w.Get(project+"/changes").Has("items.#.state", []string{"awaiting-approval", "awaiting-approval"})
}

func TestAReviewsFindingsGoBackAndCount(t *testing.T) {
	w := start(t, `"review": "reviewer"`, task("a"))
	w.host.Submit("a", own("a"))
	review := w.host.Next("a", "review")
	w.mentions(review.BeadFile, "diff", "+++ b/a.txt")
	w.As(review.Spec.Token).Post(path("a")+"/close", nil).Refused(http.StatusForbidden, "forbidden", "a reviewer changes nothing")
	w.Post(path("a")+"/approve", nil).Refused(http.StatusConflict, "not_held", "reviewer")
	w.host.End(review, nil, review.Result(`{"approve": false, "findings": ["no test", "a typo"]}`))
	again := w.host.Submit("a", gitsim.Files{"a_test.txt": "t"})
	again.BeadFile.Has("attempts", 1, "lastFailure.cause", "the review found: no test\na typo")
	review = w.host.Next("a", "review")
	w.host.End(review, nil, review.Result(`{"approve": true}`))
	w.host.Gate("a", 0)
	w.closed("a")
}

func TestAReviewerThatGivesNoAnswerLeavesTheChangeToAPerson(t *testing.T) {
	w := start(t, `"review": "reviewer"`, task("a"))
	w.host.Submit("a", own("a"))
	for _, answer := range []string{"", `{"findings": []}`, `{"approve": "yes"}`} {
		review := w.host.Next("a", "review")
		w.host.End(review, nil, review.Result(answer))
	}
	w.mentions(w.state("a", "awaiting-approval"), "items.0.detail", "the reviewer gave no answer", "approve")
	w.Get(path("a")).Has("attempts", 0)

	w.mentions(w.Get("/inbox"), "items.0.commands", "heddle retry a")
	w.Post(path("a")+"/retry", nil).OK()
	w.Get("/inbox").Has("items.#", 0)
	review := w.host.Next("a", "review")
	w.host.End(review, nil, review.Result(`{"approve": true}`))
	w.host.Gate("a", 0)
	w.closed("a")
}

func TestRetryEndsTheWaitForAnotherReview(t *testing.T) {
	w := start(t, `"review": "reviewer"`, task("a"))
	w.Put(project, strings.Replace(settings(`"review": "reviewer"`), `"0s"`, `"1h"`, 1)).OK()
	w.host.Submit("a", own("a"))
	review := w.host.Next("a", "review")
	w.host.End(review, nil, review.Exit(1))
	w.await(project+"/changes", "items.0.runs.0.result", "none")
	w.mentions(w.Get(path("a")+"/why"), "obstacles", "its review gave no verdict, and is tried again at")
	w.Post(path("a")+"/retry", nil).OK()
	w.host.Next("a", "review")
}

func TestBadSettingsAreRefusedWithTheirCause(t *testing.T) {
	w := start(t, "", task("a"))
	for fields, cause := range map[string]string{
		`"gate": "test"`:    `there is no worker "test"`,
		`"gate": ""`:        "it needs a gate",
		`"review": "plain"`: "checkout: false",
		`"url": "https://me:hunter2@example.com/r.git"`: "password",
	} {
		if reply := w.Put(project, settings(fields)).Is(http.StatusBadRequest); !strings.Contains(reply.Get("detail").String(), cause) || strings.Contains(reply.Body, "hunter2") {
			t.Errorf("%s is refused with %s", fields, reply.Body)
		}
	}
	w.host.Submit("a", own("a"))
	w.host.Next("a", "gate")
	w.Put(project, `{}`).Refused(http.StatusBadRequest, "invalid", "changes of a are on their way")
	w.Post(path("a")+"/cancel", nil).OK()
	w.Put(project, `{}`).OK()
	w.Get(project+"/branch").Refused(http.StatusConflict, "no_repository")
}

func TestARepositoryThatItsFileHasLostIsRemoved(t *testing.T) {
	w := start(t, "")
	w.Post(project+"/apply", `{"source": "h:/p/heddle.yaml", "settings": `+settings("")+`}`).OK()
	w.Post(project+"/apply", `{"source": "h:/p/heddle.yaml", "settings": {}}`).OK()
	w.Get(project).Has("repository", nil)
}
