package landing

import (
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestAChangeToAProtectedFileIsHeldForApprovalWhileOthersLand(t *testing.T) {
	f := sharedFleet(t)
	for name, c := range map[string]struct{ script, path string }{
		"the gate's script is replaced": {"echo true >test.sh; touch broken", "test.sh"},
		"a protected file is renamed":   {"git mv deploy/keys.txt elsewhere.txt; git commit -qm Move", "deploy/keys.txt"},
		"a file is renamed to CI's":     {"mkdir -p .github/workflows; git mv README.md .github/workflows/ci.yml", ".github/workflows/ci.yml"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := f.newProject(t, func(p *project) {
				p.remote.Commit("main", "Add keys", gittest.Files{"deploy/keys.txt": "who may deploy\n"})
				p.settings.Repository.Protected = []string{"deploy/**"}
			})
			p.submit("a", c.script)
			p.submit("b", "echo done >b")

			p.awaitLanded("b")
			p.wantFiles("b", "deploy/keys.txt")
			wantList(t, "the protected paths", p.awaitChange("a", "awaiting-approval").Protected, c.path)
			wantEqual(t, "the inbox item's kind", p.awaitInbox(c.path).Kind, "approval")
			p.wantUnblamed("a")
			for _, peer := range p.peers() {
				if peer.BeadID == "a" && peer.Kind == "gate" {
					t.Errorf("the held change was given to the gate, as peer %s", peer.ID)
				}
			}
		})
	}
}

func TestAHeldChangeGoesBackWhenItIsRejectedAndLandsWhenItIsApproved(t *testing.T) {
	p := sharedFleet(t).newProject(t)
	p.submit("a", "echo true >test.sh")
	p.awaitChange("a", "awaiting-approval")
	p.heddle("reject", "a", "--reason", "Keep the tests")

	again := p.nextWorker("a")
	wantText(t, "the failure", again.lastFailure().Cause, "Keep the tests")
	again.finish("git checkout HEAD test.sh; echo '# Checked.' >>test.sh")
	p.awaitChange("a", "awaiting-approval")
	p.wantOnBranch()
	wantText(t, "the diff", p.heddle("diff", "a"), "+# Checked.\n")
	p.heddle("approve", "a")

	p.awaitLanded("a")
	p.wantAttempts("a", 1)
	wantEqual(t, "test.sh", p.remote.File(branch, "test.sh"), read("testdata/test.sh")+"# Checked.\n")
}

func TestAReviewersFindingsGoBackToTheWorkerAndOnlyWhatItApprovesIsTested(t *testing.T) {
	p := sharedFleet(t).newProject(t, workOn("east"), withWorker("judge", func(w *client.Worker) { w.AgentID = "west" }),
		func(p *project) { p.settings.Repository.Review = "judge" })
	p.submit("a", "echo sloppy >note")

	reviewer := p.nextWorker("a")
	wantEqual(t, "the reviewer's checkout", reviewer.run("cat note"), "sloppy")
	wantText(t, "the reviewer's diff", reviewer.bead.Diff, "+++ b/note", "+sloppy")
	reviewer.answer(`{"approve": false, "findings": ["The note is sloppy"]}`)

	again := p.nextWorker("a")
	wantText(t, "the failure", again.lastFailure().Cause, "The note is sloppy")
	again.finish("grep sloppy note; echo neat >note")

	reviewer = p.nextWorker("a")
	wantEqual(t, "the second reviewer's checkout", reviewer.run("cat note; echo scribbles of the reviewer >note"), "neat")
	wantEqual(t, "the count of gates", len(p.gates()), 0)
	reviewer.answer(`{"approve": true}`)

	p.awaitLanded("a")
	p.wantAttempts("a", 2)
	wantEqual(t, "the note", p.remote.File(branch, "note"), "neat\n")
	p.wantNowhereOnRemote("scribbles")
}

func TestAChangeWhoseRefIsDeletedBeforeItsReviewGoesBackToAWorker(t *testing.T) {
	reviewOn := func(host string) option { return withWorker("judge", func(w *client.Worker) { w.AgentID = host }) }
	p := sharedFleet(t).newProject(t, workOn("east"), reviewOn("absent"), func(p *project) { p.settings.Repository.Review = "judge" })
	p.submit("a", "echo first >note")
	p.awaitChange("a", "reviewing")
	p.remote.Git("update-ref", "-d", strings.TrimSpace(p.remote.Git("for-each-ref", "--format=%(refname)", "refs/heddle/work")))
	p.configure(reviewOn("west"))

	again := p.nextWorker("a")
	wantText(t, "the failure", again.lastFailure().Cause, "the remote no longer has the work")
	again.finish("echo second >note")
	p.nextWorker("a").answer(`{"approve": true}`)
	p.awaitLanded("a")
	p.wantAttempts("a", 1)
}
