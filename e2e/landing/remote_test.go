package landing

import (
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestABeadStaysOpenWhileTheRemoteAcceptsAPushAndDoesNothing(t *testing.T) {
	p := sharedFleet(t).newProject(t)
	before := p.remote.Commit(branch, "Begin the branch", gittest.Files{"theirs": "old\n"})
	p.onPush("post-receive", "git update-ref $ref $old")
	p.submit("a", "echo done >a")

	p.awaitInbox("did not move")
	p.wantUnblamed("a")

	p.remote.Hook("post-receive", "")
	p.fetch()
	p.awaitLanded("a")
	p.wantAttempts("a", 1)
	wantEqual(t, "the parent of what landed", p.remote.Rev(branch+"~1"), before)
}

func TestABeadStaysOpenWhileGitCannotSayWhatBecameOfItsPush(t *testing.T) {
	f := sharedFleet(t)
	for name, script := range map[string]string{"the push worked": "true", "the push did nothing": "git update-ref -d refs/heads/" + branch} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := f.newProject(t, overHTTP)
			p.holdPush("post-receive")
			p.submit("a", "echo done >a")
			p.awaitPush()
			pushed := p.tip()
			p.server.SetUnreachable(true)
			p.releasePush(script)

			p.awaitInbox("unable to access")
			p.wantUnblamed("a")

			p.remote.Hook("post-receive", "")
			p.server.SetUnreachable(false)
			p.fetch()
			p.awaitLanded("a")
			p.wantAttempts("a", 1)
			wantEqual(t, "what landed", p.tip(), pushed)
		})
	}
}

func TestARefusedPushKeepsTheChangeAndPutsTheRemotesWordsInTheInbox(t *testing.T) {
	p := sharedFleet(t).newProject(t, overHTTP)
	p.onPush("pre-receive", "echo 'GH006: Protected branch update failed' >&2; exit 1")
	p.submit("a", "echo done >a")

	p.awaitInbox("refuses", "GH006: Protected branch update failed")
	p.wantUnblamed("a")
	p.wantOnBranch()
	wantList(t, "the saved work", p.savedVersions("a"), "done")

	p.remote.Hook("pre-receive", "")
	p.fetch()
	p.awaitLanded("a")
	p.wantAttempts("a", 1)
	wantEqual(t, "the count of gates", len(p.gates()), 1)
	p.awaitEmptyInbox()
}

func TestAPushThatLosesARaceIsTestedAgainAndNeedsNobody(t *testing.T) {
	p := sharedFleet(t).newProject(t, overHTTP)
	p.remote.Commit(branch, "Begin the branch", gittest.Files{"theirs": "old\n"})
	p.holdPush("pre-receive")
	p.submit("a", "echo done >a")

	p.awaitPush()
	theirs := p.remote.Commit(branch, "Get in first", gittest.Files{"theirs": "new\n"})
	p.releasePush("true")

	p.awaitPush()
	wantEqual(t, "the count of the inbox's items", len(p.inbox()), 0)
	p.releasePush("true")
	p.awaitLanded("a")
	p.wantAttempts("a", 1)
	wantEqual(t, "the parent of what landed", p.remote.Rev(branch+"~1"), theirs)
}

func TestWorkThatCannotBePushedHoldsNoSlotAndLandsOnceItCan(t *testing.T) {
	f := sharedFleet(t)
	for name, c := range map[string]struct {
		cut  func(*gittest.Server, bool)
		says string
	}{
		"the remote is unreachable": {(*gittest.Server).SetUnreachable, "unable to access"},
		"the login may not push":    {(*gittest.Server).SetReadOnly, "this login may not push"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := f.newProject(t, overHTTP)
			p.create("a")
			w := p.nextWorker("a")
			c.cut(p.server, true)
			w.finish("echo done >a")

			p.awaitChange("a", "saving")
			p.awaitInbox(p.server.URL, c.says)
			p.awaitRemoved(w)
			p.wantUnblamed("a")
			p.wantOnBranch()

			c.cut(p.server, false)
			p.fetch()
			p.awaitLanded("a")
			p.wantAttempts("a", 1)
			wantEqual(t, "the count of workers", len(p.workers("a")), 1)
			p.awaitEmptyInbox()
		})
	}
}
