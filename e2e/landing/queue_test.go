package landing

import (
	"slices"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestADependentStartsOnlyAfterItsBlockerHasLandedAndFromABaseThatContainsIt(t *testing.T) {
	p := sharedFleet(t).newProject(t, workOn("east"), holdGates)
	p.holdPush("pre-receive")
	p.create("a")
	p.create("b", "a")
	p.nextWorker("a").finish("echo done >a")
	// A later bead's start shows that dispatch has passed b over. It also leaves the other host with a mirror that is about to be stale.
	wantPassedOver := func(later string) {
		p.create(later)
		p.nextWorker(later)
		wantEqual(t, "the count of b's workers", len(p.workers("b")), 0)
		p.wantUnblamed("a")
	}

	gate := p.nextGate("a")
	p.configure(workOn("west"))
	wantPassedOver("during-the-gate")
	gate.release()
	p.awaitPush()
	wantPassedOver("during-the-push")
	p.releasePush("true")

	b := p.nextWorker("b")
	p.wantOnBranch("a")
	wantEqual(t, "b's checkout", b.run("git rev-parse HEAD; cat a"), p.tip()+"\ndone")
}

func TestGatesRunSideBySideAndEachChangeLandsAsTheCommitThatWasTested(t *testing.T) {
	p := sharedFleet(t).newProject(t, overHTTP, holdGates)
	var gates []gate
	for _, id := range []string{"a", "b", "c"} {
		p.submit(id, "echo done >"+id)
		gates = append(gates, p.nextGate(id))
	}
	wantList(t, "the last gate's files", gates[2].files, "README.md", "a", "b", "c", "test.sh")

	gates[2].release()
	gates[1].release()
	p.awaitChange("b", "passed")
	p.awaitChange("c", "passed")
	p.wantOnBranch()
	gates[0].release()

	p.awaitLanded("a", "b", "c")
	wantEqual(t, "the count of gates", len(p.gates()), 3)
}

func TestAChangeWhoseBeadIsClosedOrCanceledDoesNotLandAndThoseBehindAreTestedWithoutIt(t *testing.T) {
	f := sharedFleet(t)
	for name, c := range map[string]struct {
		command   string
		hasPassed bool
	}{
		"closed during its gate":  {"close", false},
		"canceled after its gate": {"cancel", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := f.newProject(t, holdGates)
			for _, id := range []string{"a", "b", "c"} {
				p.submit(id, "echo done >"+id)
			}
			ahead, own, behind := p.nextGate("a"), p.nextGate("b"), p.nextGate("c")
			wantList(t, "the files that c was first tested with", behind.files, "README.md", "a", "b", "c", "test.sh")
			behind.release()
			p.awaitChange("c", "passed")
			if c.hasPassed {
				own.release()
				p.awaitChange("b", "passed")
			}

			p.heddle(c.command, "b")

			wantList(t, "the files that c was then tested with", p.nextGate("c").files, "README.md", "a", "c", "test.sh")
			p.releaseGates()
			p.awaitLanded("a", "c")
			p.wantFiles("a", "c")
			p.wantAttempts("c", 1)
			wantEqual(t, "a's commit", p.remote.Rev(branch+"~1"), ahead.commit)
			p.awaitChange("b", "withdrawn")
			wantList(t, "b's saved work", p.savedVersions("b"), "done")
		})
	}
}

func TestOfTwoChangesThatFailOnlyTogetherOneLandsAndTheOtherGoesBackWithTheGatesOutput(t *testing.T) {
	p := sharedFleet(t).newProject(t, holdGates)
	p.submit("a", "touch left")
	p.submit("b", "touch right")
	p.submit("c", "touch bystander")
	together := p.nextGate("b")
	p.nextGate("c")
	p.releaseGates()

	again := p.nextWorker("b")
	wantText(t, "the failure's log", again.lastFailure().LogTail, "FAIL: left and right do not fit together")
	wantList(t, "the verdicts on both together", p.verdicts(together.commit), "failed", "failed")
	p.awaitLanded("a", "c")
	p.wantFiles("left", "bystander")
	p.wantAttempts("a", 1)
	p.wantAttempts("c", 1)

	again.finish("test -e left; mv right fitting")
	p.awaitLanded("a", "c", "b")
	p.wantFiles("left", "bystander", "fitting")
	p.wantAttempts("b", 2)
}

func TestAChangeThatConflictsWithOneAheadGoesBackWithoutSpendingAnAttempt(t *testing.T) {
	p := sharedFleet(t).newProject(t, holdGates)
	p.submit("a", "echo '# Store' >README.md")
	p.submit("b", "echo '# Market' >README.md")
	p.releaseGates()

	again := p.nextWorker("b")
	wantText(t, "the failure", again.lastFailure().Cause, "conflict", "README.md")
	wantList(t, "the conflicts", again.bead.Checkout.Conflicts, "README.md")
	again.finish("echo '# Market store' >README.md")

	p.awaitLanded("a", "b")
	p.wantAttempts("b", 1)
	wantEqual(t, "README.md", p.remote.File(branch, "README.md"), "# Market store\n")
}

func TestAChangeIsTestedAgainWhenAPersonMovesTheBranchDuringItsGate(t *testing.T) {
	f := sharedFleet(t)
	rewind := func(p *project) { p.remote.Git("branch", "--force", branch, branch+"~1") }
	push := func(p *project) { p.remote.Commit(branch, "Add theirs", gittest.Files{"theirs": "new\n"}) }
	for name, c := range map[string]struct {
		moves []func(*project)
		files []string
	}{
		"by a push":    {[]func(*project){push}, []string{"a", "kept", "mistake", "theirs"}},
		"by a rewrite": {[]func(*project){rewind, push}, []string{"a", "kept", "theirs"}},
		"by a rewind":  {[]func(*project){rewind}, []string{"a", "kept"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := f.newProject(t, holdGates, func(p *project) {
				p.remote.Commit(branch, "Add something", gittest.Files{"kept": "old\n"})
				p.remote.Commit(branch, "Add a mistake", gittest.Files{"mistake": "old\n"})
			})
			p.submit("a", "echo done >a")
			stale := p.nextGate("a")

			for _, move := range c.moves {
				move(p)
			}
			theirs := p.tip()
			stale.release()

			fresh := p.nextGate("a")
			wantEqual(t, "the branch during the second gate", p.tip(), theirs)
			fresh.release()
			p.awaitLanded("a")
			wantEqual(t, "the parent of what landed", p.remote.Rev(branch+"~1"), theirs)
			p.wantFiles(c.files...)
			p.wantAttempts("a", 1)
			wantEqual(t, "the count of workers", len(p.workers("a")), 1)
		})
	}
}

func TestAGateThatFailsOnceIsRunAgainOnTheSameCommitAndBlamesNobody(t *testing.T) {
	p := sharedFleet(t).newProject(t, holdGates)
	p.submit("a", "echo done >a")
	first := p.nextGate("a")
	first.flake()
	second := p.nextGate("a")
	p.wantOnBranch()
	second.release()

	p.awaitLanded("a")
	p.wantAttempts("a", 1)
	wantEqual(t, "what landed", p.tip(), first.commit)
	wantList(t, "the gates' own verdicts", p.verdicts(first.commit), "failed", "passed")
	if second.host == first.host {
		t.Errorf("both runs were on %s", first.host)
	}
	wantList(t, "the recorded runs", describeRuns(p.awaitChange("a", "landed")), "gate failed on "+first.commit, "gate passed on "+first.commit)
}

func TestAChangeIsBlamedOnlyAfterOneRerunAndAPassOfTheBranchWithoutIt(t *testing.T) {
	p := sharedFleet(t).newProject(t, func(p *project) { p.settings.Dispatch.MaxAttempts = 1 })
	p.submit("a", "echo 'the cart is empty' >broken")

	wantText(t, "the failure", p.awaitStatus("a", "blocked").Failure, "the cart is empty")
	red, base := p.nextGate("a").commit, p.remote.Rev("main")
	wantList(t, "the gates' own verdicts on the change", p.verdicts(red), "failed", "failed")
	wantList(t, "the gates' own verdicts on the branch", p.verdicts(base), "passed")
	wantList(t, "the recorded runs", describeRuns(p.awaitChange("a", "rejected")), "gate failed on "+red, "gate failed on "+red, "baseline passed on "+base)
	p.wantOnBranch()
	wantList(t, "the saved work", p.savedVersions("broken"), "the cart is empty")
}

func describeRuns(change client.Change) (runs []string) {
	for _, run := range change.Runs {
		runs = append(runs, run.Kind+" "+run.Result+" on "+run.Commit)
	}
	return runs
}

func TestOnARedBranchNobodyIsBlamedAndOnlyAChangeThatFixesItLands(t *testing.T) {
	p := sharedFleet(t).newProject(t)
	red := p.remote.Commit(branch, "Break it", gittest.Files{"broken": "a person broke it\n"})
	p.submit("a", "echo done >a")
	p.awaitInbox("gate fails", "a person broke it")
	p.submit("b", "echo done >b")
	failed := p.nextGate("b")
	awaitFile(t, failed.dir+"/failed")
	p.awaitChange("b", "queued")
	p.awaitInbox("gate fails")
	p.wantUnblamed("a")
	p.wantUnblamed("b")
	wantEqual(t, "the branch", p.tip(), red)

	p.submit("fix", "rm broken")

	p.awaitLanded("fix", "a", "b")
	p.wantAttempts("a", 1)
	p.wantAttempts("b", 1)
	p.awaitEmptyInbox()
}

func TestAGateThatCannotStartLetsNothingLandAndBlamesNobody(t *testing.T) {
	f := sharedFleet(t)
	runs := func(command ...string) option {
		return withWorker("tests", func(w *client.Worker) { w.Command = command })
	}
	for name, c := range map[string]struct {
		program string
		fix     func(*project)
		landed  []string
	}{
		"until its command is corrected": {"no-such-program", func(p *project) { p.configure(runs("sh", "test.sh")) }, []string{"a"}},
		"until a change adds its program": {"./check", func(p *project) {
			p.submit("fix", `printf '#!/bin/sh\nexec sh test.sh\n' >check; chmod +x check`)
			p.awaitChange("fix", "awaiting-approval")
			p.heddle("approve", "fix")
		}, []string{"fix", "a"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := f.newProject(t, runs(c.program))
			p.submit("a", "echo done >a")
			p.awaitInbox(c.program)
			p.wantUnblamed("a")
			p.wantOnBranch()

			c.fix(p)

			p.awaitLanded(c.landed...)
			p.wantAttempts("a", 1)
			p.awaitEmptyInbox()
		})
	}
}

func TestWithNoGateChangesLandUntested(t *testing.T) {
	p := sharedFleet(t).newProject(t, func(p *project) { p.settings.Repository.Gate = "none" })
	p.submit("a", "touch broken")
	p.submit("b", "touch b")

	p.awaitLanded("a", "b")
	p.wantFiles("b", "broken")
	peers := p.peers()
	if slices.ContainsFunc(peers, func(peer client.Peer) bool { return peer.Kind == "gate" }) || len(p.gates()) > 0 {
		t.Errorf("a gate ran: %+v", peers)
	}
}
