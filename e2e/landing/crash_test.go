package landing

import (
	"maps"
	"syscall"
	"testing"

	"github.com/heddle-run/heddle/client"
)

func TestAChangeLandsOnceAndClosesOnceWhenEverythingIsKilledDuringItsPush(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		hook    string
		recover func(*fleet)
	}{
		"the branch has moved, and the host returns":      {"post-receive", func(f *fleet) { f.hosts["east"].Restart() }},
		"the branch has moved, and another host finds it": {"post-receive", func(f *fleet) { f.startHost("west") }},
		"the branch has yet to move":                      {"pre-receive", func(f *fleet) { f.hosts["east"].Restart() }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := startFleet(t, briefSilence, "east").newProject(t, overHTTP)
			p.remote.Git("config", "core.logAllRefUpdates", "true")
			p.holdPush(c.hook)
			p.create("a")
			p.create("b", "a")
			w := p.nextWorker("a")
			w.run("echo done >a")
			w.answer(`{"followUps": [{"title": "Follow up", "type": "feature"}]}`)
			p.awaitPush()
			p.wantUnblamed("a")

			p.Replicas[0].Kill()
			p.hosts["east"].Kill()
			p.remote.Hook(c.hook, "")
			p.releasePush("true")
			p.Replicas[0].Restart()
			c.recover(p.fleet)

			b := p.nextWorker("b")
			p.awaitLanded("a")
			p.awaitPruned()
			tested := p.nextGate("a").commit
			wantEqual(t, "all that the branch has ever been", p.remote.Git("reflog", "--format=%H", branch), tested)
			wantEqual(t, "the dependent's base", b.run("git rev-parse HEAD"), tested)
			wantEqual(t, "the count of a's workers", len(p.workers("a")), 1)
			wantEqual(t, "the count of closes", p.countEvents("bead.closed"), 1)
			wantEqual(t, "the count of beads, with the follow-up", len(all(p.API.Beads(t.Context(), p.name, client.ListBeadsParams{Status: &[]string{"open", "in_progress", "closed"}}))), 3)
			p.wantAttempts("a", 1)
		})
	}
}

func TestALostWorkerThatComesBackChangesNeitherTheBranchNorItsSuccessorsWork(t *testing.T) {
	t.Parallel()
	// lose freezes the host of a's worker, and returns that worker's successor, and what makes the first finish and its host return.
	lose := func(t *testing.T) (p *project, successor *worker, comeBack func()) {
		t.Helper()
		p = startFleet(t, briefSilence, "east").newProject(t, holdGates)
		p.create("a")
		lost := p.nextWorker("a")
		p.hosts["east"].Signal(syscall.SIGSTOP)
		p.startHost("west")
		successor = p.nextWorker("a")
		wantEqual(t, "the successor's host", successor.host, "west")
		return p, successor, func() {
			lost.finish("echo late >note; touch stray '" + p.record("finished") + "'")
			awaitFile(t, p.record("finished"))
			before, tip := p.remote.Refs("refs/heddle/"), p.tip()
			p.hosts["east"].Signal(syscall.SIGCONT)
			p.awaitRemoved(lost)
			after := p.remote.Refs("refs/heddle/")
			maps.DeleteFunc(after, func(ref, _ string) bool { return before[ref] == "" })
			if !maps.Equal(before, after) || p.tip() != tip {
				t.Errorf("the branch went from %q to %q, and the successor's refs from %v to %v", tip, p.tip(), before, after)
			}
		}
	}
	wantOnlyTheSuccessors := func(p *project) {
		p.awaitLanded("a")
		p.wantFiles("note")
		wantEqual(p.t, "the note", p.remote.File(branch, "note"), "successor\n")
	}

	t.Run("while the successor's change is queued", func(t *testing.T) {
		t.Parallel()
		p, successor, comeBack := lose(t)
		successor.finish("echo successor >note")
		tested := p.nextGate("a").commit
		comeBack()
		p.releaseGates()
		wantOnlyTheSuccessors(p)
		wantEqual(t, "what landed", p.tip(), tested)
	})
	t.Run("after the successor's work was saved", func(t *testing.T) {
		t.Parallel()
		p, successor, comeBack := lose(t)
		successor.finish("echo successor >note; bd update a --status blocked")
		p.awaitChange("a", "saved")
		p.awaitRemoved(successor)
		comeBack()
		p.releaseGates()
		p.heddle("retry", "a")
		p.nextWorker("a").finish("true")
		wantOnlyTheSuccessors(p)
	})
	t.Run("after the successor's change has landed", func(t *testing.T) {
		t.Parallel()
		p, successor, comeBack := lose(t)
		p.releaseGates()
		successor.finish("echo successor >note")
		p.awaitLanded("a")
		p.awaitPruned()
		comeBack()
		p.submit("b", "test ! -e stray; echo successor >other")
		p.awaitLanded("a", "b")
		p.wantFiles("note", "other")
		wantEqual(t, "the note", p.remote.File(branch, "note"), "successor\n")
	})
}
