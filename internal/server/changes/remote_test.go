package changes_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
)

func TestARedBranchBlamesNobodyAndTakesAFix(t *testing.T) {
	w := start(t, "", task("a", `"labels": ["fp:x"]`))
	w.host.Submit("a", own("a"))
	for range 4 {
		w.host.Gate("a", 1)
	}
	w.await(project+"/progress", "stalled", "true").Has("obstacles.#.code", []string{"branch_red"})
	w.Get("/inbox").Has("items.#.id", []string{"project:p:branch_red"}, "items.0.holdsWork", true)
	w.Post(path("a")+"/retry", nil).OK()
	w.host.Gate("a", 1)

	w.Post(project+"/beads", task("fix", `"labels": ["fp:x"]`)).OK()
	w.host.Submit("fix", own("fix"))
	w.host.Gate("fix", 0)
	w.host.Gate("a", 0)
	w.closed("a").Has("attempts", 1)
	w.landed("fix", "a")
	w.Get("/inbox").Has("items.#", 0)
}

func TestAGateThatStartsNowhereIsARedBranch(t *testing.T) {
	w := start(t, "", task("a"))
	w.host.Submit("a", own("a"))
	for range 4 {
		gate := w.host.Next("a", "gate")
		w.host.Sync(gate.Fault(client.FaultStart, "no such image"))
	}
	w.mentions(w.await("/inbox", "items.#", "1"), "items.0.detail", "no such image")
	w.Get(path("a")).Has("attempts", 0, "status", "in_progress")
}

func TestTheGateIsRunAgainOnAnotherHost(t *testing.T) {
	w := start(t, "", task("a"))
	w.host.Submit("a", own("a"))
	gate := w.host.Next("a", "gate")
	other := w.GitAgent("other", 1, w.remote)
	w.host.End(gate, nil, gate.Exit(1))
	other.Gate("a", 0)
	w.closed("a").Has("attempts", 1)
}

func TestAReviewThatLacksItsInputsKeepsOnlyItsOwnBeadOffThatHost(t *testing.T) {
	w := start(t, `"review": "reviewer"`, task("a"), task("b"))
	w.host.Submit("a", own("a"))
	review, b := w.host.Next("a", "review"), w.host.Next("b", "work")
	other := w.GitAgent("other", 1, w.remote)
	report := review.Fault(client.FaultStart, "it cannot be given its inputs: no room")
	report.LackedInputs = true
	w.host.Sync(report)
	other.Next("a", "review")

	w.host.End(b, own("b"), b.Exit(0))
	w.state("b", "reviewing")
	if why := w.Get(path("b") + "/why"); slices.Contains(why.Strings("obstacles.#.code"), "agents_unfit") {
		t.Fatalf("the reviewer is kept off the host: %s", why.Body)
	}
	w.host.Next("b", "review")
}

func TestAnUnreachableRemoteHoldsNoSlotAndLosesNoWork(t *testing.T) {
	w := start(t, "", task("a"))
	a := w.host.Next("a", "work")
	w.remote.Unreachable = "fatal: could not read Username"
	w.host.End(a, own("a"), a.Exit(0))
	w.state("a", "saving")
	w.Post(project+"/beads", task("b")).OK()
	w.mentions(w.await("/inbox", "items.#", "1"), "items.0.detail", "could not read Username", "host")
	w.await(project+"/progress", "stalled", "true").Has("obstacles.#.code", []string{"repository_unreachable"})
	w.Get(path("b")+"/why").Has("obstacles.#.code", []string{"work_unsaved", "repository_unreachable"})
	w.startedOnly("a")

	w.remote.Unreachable = ""
	w.Post(path("a")+"/retry", nil).OK()
	w.host.Gate("a", 0)
	w.closed("a").Has("attempts", 1)
	w.host.Next("b", "work")
	w.Get("/inbox").Has("items.#", 0)
}

func TestAHostThatCannotCheckOutSpendsNoAttemptAndAnotherTakesOver(t *testing.T) {
	w := start(t, "", task("a"))
	good := w.remote
	w.host.Remote = &gitsim.Remote{Unreachable: "Permission denied (publickey)"}
	w.await("/peers", "items.0.outcome", "start-failed")
	other := w.GitAgent("other", 1, good)
	other.Submit("a", own("a"))
	other.Gate("a", 0)
	w.host = other
	w.closed("a").Has("attempts", 1)
	w.Get("/agents/host").Has("trouble", nil)
}

func TestOnlyAHostWithGitThatMayUseTheRepositoryGetsACheckout(t *testing.T) {
	w := start(t, "")
	w.Put("/agents/host/enabled", `{"enabled": false}`).OK()
	w.Agent("old", 1)
	w.Agent("choosy", 1, func(r *client.Registration) {
		r.Features, r.Repositories = []string{"checkouts"}, []string{"/srv/other/"}
	})
	w.Post(project+"/beads", task("a")).OK()
	w.Get("/inbox?project=p").Has("items.#", 1)
	w.startedOnly()
	w.Put(project, settings(`"url": "/srv/other/../shop.git"`)).OK()
	w.startedOnly()
	w.Put(project, settings(`"url": "/srv/other/shop.git"`)).OK()
	w.Await("/peers", "items.#.agentId", []string{"choosy"})
}

func TestARefusedPushKeepsTheChangeQueuedWithTheRemotesWords(t *testing.T) {
	w := start(t, "", task("a"))
	w.remote.Refusal = "protected branch hook declined"
	w.host.Submit("a", own("a"))
	w.host.Gate("a", 0)
	w.mentions(w.await("/inbox", "items.#", "1"), "items.0.detail", "protected branch hook declined")
	w.await(project+"/progress", "stalled", "true")
	w.remote.Refusal = ""
	w.Post(path("a")+"/retry", nil).OK()
	w.closed("a").Has("attempts", 1)
	w.Get("/inbox").Has("items.#", 0)
}

var brief = controllertest.Options{OnlineWindow: 600 * time.Millisecond, LostAfter: time.Second}

func TestAPushWhoseHostIsLostLandsOnceEvenIfItsBeadWasCanceled(t *testing.T) {
	w := startWith(t, brief, "", task("a"))
	w.host.Submit("a", own("a"))
	w.host.Gate("a", 0)
	_, push := w.host.AwaitPush()
	w.Post(path("a")+"/cancel", nil).OK()
	w.remote.Run(push)
	w.host = w.GitAgent("other", 1, w.remote)
	w.closed("a")
	w.state("a", "landed")
	w.landed("a")
}

func TestABeadThatIsRetriedDuringItsPushWaitsUntilThatIsDecided(t *testing.T) {
	for name, refusal := range map[string]string{"it lands": "", "it is refused": "hook declined"} {
		t.Run(name, func(t *testing.T) {
			w := start(t, "", task("a"))
			w.host.Submit("a", own("a"))
			w.host.Gate("a", 0)
			gitTask, push := w.host.AwaitPush()
			w.Post(path("a")+"/cancel", nil).OK()
			w.Post(path("a")+"/retry", nil).OK()
			w.Post(project+"/beads", task("later")).OK()
			w.host.Next("later", "work")
			w.Get(path("a")).Has("status", "open")
			w.Get(path("a")+"/why").Has("obstacles.#.code", []string{"push_undecided"})

			w.remote.Refusal = refusal
			w.host.FinishTask(gitTask, w.remote.Run(push))
			if refusal != "" {
				w.host.Next("a", "work")
				return
			}
			w.closed("a")
			w.Get("/peers?project=p&bead=a").Has("items.#.kind", []string{"work", "gate"})
		})
	}
}

func TestWorkThatOnlyALostHostHasIsDoneAgain(t *testing.T) {
	w := startWith(t, brief, "", task("a"))
	a := w.host.Next("a", "work")
	w.remote.Unreachable = "no route to host"
	w.host.End(a, own("a"), a.Exit(0))
	w.remote.Unreachable = ""
	w.host = w.GitAgent("other", 1, w.remote)
	w.mentions(w.host.Next("a", "work").BeadFile, "lastFailure.cause", "agent host was lost")
	w.Get(path("a")).Has("attempts", 0)
}

func TestTheBranchFollowsHeadAndCatchesUpThroughTheGate(t *testing.T) {
	w := start(t, "", task("a"))
	w.host.Submit("a", own("a"))
	w.host.Gate("a", 0)
	w.closed("a")
	w.remote.Head = w.remote.Edit(w.remote.Head, own("person"), "by a person")
	w.Post(project+"/branch/fetch", nil).Has("stale", true, "behind", 0) // The host does nothing until it is awaited.
	w.await(project+"/branch", "behind", "1").Has("ahead", 1, "head", "main")

	chore := w.Post(project+"/branch/catch-up", nil).Has("title", "Merge main into heddle").Get("id").String()
	if gate := w.host.Gate(chore, 0); gate.Files["person.txt"] == "" || gate.Files["a.txt"] == "" {
		t.Errorf("the merge has %v", gate.Files)
	}
	w.closed(chore)
	w.landed("a", chore)
	w.Get(project+"/branch").Has("behind", 0)

	w.remote.Head = w.remote.Edit(w.remote.Branch, own("merged"), "the pull request")
	needless := w.Post(project+"/branch/catch-up", nil).Is(http.StatusOK).Get("id").String()
	w.mentions(w.closed(needless), "closeReason", "nothing to merge")
	if w.remote.Branch != w.remote.Head {
		t.Errorf("the branch is at %s, and HEAD at %s", w.remote.Branch, w.remote.Head)
	}
}

func TestAMergeThatConflictsGoesToAWorker(t *testing.T) {
	w := start(t, "", task("a"))
	w.host.Submit("a", own("a"))
	w.host.Gate("a", 0)
	w.closed("a")
	w.remote.Head = w.remote.Edit(w.remote.Head, gitsim.Files{"a.txt": "theirs"}, "by a person")
	chore := w.Post(project+"/branch/catch-up", nil).OK().Get("id").String()
	if worker := w.host.Submit(chore, gitsim.Files{"a.txt": "both"}); len(worker.Conflicts) != 1 {
		t.Errorf("the worker has the conflicts %q", worker.Conflicts)
	}
	w.host.Gate(chore, 0)
	w.closed(chore)
	if merge := w.remote.Get(w.remote.Branch); merge.Merges != w.remote.Head {
		t.Errorf("the branch is at %+v, which does not merge %s", merge, w.remote.Head)
	}
}

func TestANewRunDoesNotTakeOldTroubleForAStall(t *testing.T) {
	w := start(t, "", task("a"))
	w.remote.Refusal = "protected branch hook declined"
	w.host.Submit("a", own("a"))
	w.host.Gate("a", 0)
	w.await(project+"/progress", "stalled", "true")
	w.Patch(project+"/dispatch", `{"enabled": false}`).OK()
	w.remote.Refusal = ""
	w.Put(project+"/dispatch/lease", `{"ttl": "1m"}`).OK()
	w.Get(project+"/progress").Has("stalled", nil, "obstacles.#", 0)
	w.closed("a")
}

func TestARunWithNothingToDoIsNotSettledUntilTheBranchHasFollowedHead(t *testing.T) {
	w := start(t, "")
	w.await(project+"/branch", "head", "main")
	w.Patch(project+"/dispatch", `{"enabled": false}`).OK()
	w.remote.Branch, w.remote.Head = w.remote.Head, w.remote.Edit(w.remote.Head, own("person"), "by a person")
	w.Put(project+"/dispatch/lease", `{"ttl": "1m"}`).OK()
	w.Get(project+"/progress").Has("settled", false)
	w.await(project+"/progress", "settled", "true")
	if w.remote.Branch != w.remote.Head {
		t.Errorf("the branch is at %s, and HEAD at %s", w.remote.Branch, w.remote.Head)
	}
}

func TestLandedWorkThatIsTakenOffTheBranchIsInTheInboxUnlessItWasSquashed(t *testing.T) {
	w := start(t, "", task("a"), task("b", `"dependsOn": ["a"]`))
	w.host.Submit("a", own("a"))
	w.host.Gate("a", 0)
	b := w.host.Next("b", "work")
	w.remote.Head, w.remote.Branch = w.remote.Edit(w.remote.Head, own("a"), "squashed"), ""
	w.host.End(b, own("b"), b.Exit(0))
	w.await(project+"/branch", "exists", "false")
	landed := w.host.Gate("b", 0).Commit
	w.closed("b")
	w.Get("/inbox").Has("items.#", 0)

	w.remote.Branch = ""
	w.Post(path("a")+"/reopen", nil).OK()
	w.host.Submit("a", own("again"))
	w.mentions(w.await("/inbox", "items.#", "1"), "items.0.detail", landed)
	w.Post("/inbox/dismiss", `{}`).OK()
	w.Get("/inbox").Has("items.#", 0)
}

func TestAFoldersHeadIsTheBranchThatTheLandingBranchWasMadeFrom(t *testing.T) {
	w := start(t, "", task("a"), task("b", `"dependsOn": ["a"]`))
	a := w.host.Next("a", "work")
	w.As(a.Spec.Token).Get("/checkout").Has("remote.head", nil)
	w.host.End(a, own("a"), a.Exit(0))
	w.host.Gate("a", 0)
	w.As(w.host.Next("b", "work").Spec.Token).Get("/checkout").Has("remote.head", "main")
}

// slowLook has the host begin a git task, which sees the remote as it is now. The function that it returns sends the report.
func (w *world) slowLook() (report func()) {
	w.host.Idle = true
	w.host.Until(func() error {
		if len(w.host.GitTasks) == 0 {
			return errors.New("the host has no git task")
		}
		return nil
	})
	id := w.host.GitTasks[0]
	seen := w.remote.Run(w.host.StartTask(id))
	w.host.Idle = false
	return func() { w.host.FinishTask(id, seen) }
}

func TestACatchUpIsNotDecidedByALookThatBeganBeforeIt(t *testing.T) {
	w := start(t, "")
	w.remote.Branch = w.remote.Edit(w.remote.Head, own("landed"), "landed")
	report := w.slowLook()
	w.remote.Head = w.remote.Edit(w.remote.Head, own("person"), "by a person")
	chore := w.Post(project+"/branch/catch-up", nil).OK().Get("id").String()
	report()
	w.Get(path(chore)).Has("status", "in_progress")
	if gate := w.host.Gate(chore, 0); gate.Files["person.txt"] == "" {
		t.Errorf("the merge has %v", gate.Files)
	}
}

func TestARunIsNotSettledByALookThatBeganBeforeIt(t *testing.T) {
	w := start(t, "")
	w.remote.Branch = w.remote.Head
	report := w.slowLook()
	w.Patch(project+"/dispatch", `{"enabled": false}`).OK()
	w.remote.Head = w.remote.Edit(w.remote.Head, own("person"), "by a person")
	w.Put(project+"/dispatch/lease", `{"ttl": "1m"}`).OK()
	report()
	w.Get(project+"/progress").Has("settled", false)
	w.await(project+"/progress", "settled", "true")
	if w.remote.Branch != w.remote.Head {
		t.Errorf("the branch is at %s, and HEAD at %s", w.remote.Branch, w.remote.Head)
	}
}
