package landing

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestABeadLandsAsOneCommitWithItsTitleAndNoneOfHeddlesFiles(t *testing.T) {
	p := sharedFleet(t).newProject(t, overHTTP)
	start := p.remote.Commit("main", "Ignore logs", gittest.Files{".gitignore": "*.log\n"})
	p.create("a")

	w := p.nextWorker("a")
	wantEqual(t, "the checkout's history", w.run("git log --format=%s"), "Ignore logs\nStart")
	w.run(`echo '{"reason": "The cart adds up now.", "output": {"total": 3}}' >"$HEDDLE_RESULT_FILE"
		echo one >committed; git add -A; git commit -qm 'Work in progress'
		echo two >uncommitted; echo noise >build.log`)
	w.finish("true")

	p.awaitLanded("a")
	p.wantFiles(".gitignore", "committed", "uncommitted")
	commit := p.remote.Log(branch)[0]
	wantEqual(t, "the message", commit.Message, "Do a\n\nThe cart adds up now.\n\nBead: a\n")
	wantList(t, "the parents", commit.Parents, start)
	wantEqual(t, "main", p.remote.Rev("main"), start)
	wantEqual(t, "the count of gates", len(p.gates()), 1)
	p.awaitPruned()
}

func TestUncommittedWorkIsSavedAndTheNextAttemptStartsFromItOnAnotherHost(t *testing.T) {
	f := newFleet(t, "east", "west", "spare")
	const draft = "echo draft >note; rm README.md"
	// Each ending leaves the draft on its host, and calls moveOn before the next attempt can start.
	for name, ending := range map[string]struct {
		host     string
		end      func(p *project, moveOn func())
		attempts int
	}{
		"after a failure": {"east", func(p *project, moveOn func()) {
			p.create("a")
			w := p.nextWorker("a")
			moveOn()
			w.finish(draft + "; exit 3")
		}, 2},
		"after a time-out": {"east", func(p *project, moveOn func()) {
			usual := p.settings.Workers["default"]
			p.settings.Dispatch.MaxAttempts = 1
			p.configure(withWorker("default", func(w *client.Worker) { w.Command, w.Timeout = []string{"sh", "-c", draft + "; sleep 60"}, "2s" }))
			p.create("a")
			wantText(p.t, "the failure", p.awaitStatus("a", "blocked").Failure, "time")
			p.settings.Workers["default"] = usual
			moveOn()
			p.heddle("retry", "a")
		}, 1},
		"after a question": {"east", func(p *project, moveOn func()) {
			p.create("a")
			p.nextWorker("a").finish(draft + `; bd comment a "Which port?"; bd update a --status blocked`)
			p.awaitInbox("Which port?")
			moveOn()
			p.heddle("retry", "a")
		}, 1},
		"after a drain": {"spare", func(p *project, moveOn func()) {
			p.create("a")
			p.nextWorker("a").run(draft)
			moveOn()
			testkit.Must(p.API.DrainAgentWithResponse(p.t.Context(), "spare", client.DrainRequest{Deadline: "1ms"}))
		}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := f.newProject(t, workOn(ending.host))
			var tip string
			ending.end(p, func() {
				tip = p.remote.Commit("main", "Move on", gittest.Files{"theirs": "a person's\n"})
				p.configure(workOn("west"))
			})

			next := p.nextWorker("a")
			wantEqual(t, "the next host", next.host, "west")
			wantEqual(t, "its checkout", next.run("git rev-parse HEAD; ls; cat note"), tip+"\nnote\ntest.sh\ntheirs\ndraft")
			wantEqual(t, "resumed", next.bead.Checkout.Resumed, true)
			wantList(t, "the saved work", p.savedVersions("note"), "draft")
			wantEqual(t, "the count of gates", len(p.gates()), 0)
			p.wantOnBranch()

			next.finish("echo final >>note")
			p.awaitLanded("a")
			p.wantAttempts("a", ending.attempts)
			wantEqual(t, "the note", p.remote.File(branch, "note"), "draft\nfinal\n")
			wantList(t, "the branch's files", p.remote.Paths(branch), "note", "test.sh", "theirs")
			p.awaitPruned()
		})
	}
}

func TestTheNextAttemptIsToldWhereSavedWorkConflictsAndCannotLandTheMarkers(t *testing.T) {
	p := sharedFleet(t).newProject(t)
	p.create("a")
	first := p.nextWorker("a")
	p.remote.Commit("main", "Rename the shop", gittest.Files{"README.md": "# Store\n"})
	first.finish("echo '# Market' >README.md; exit 1")

	second := p.nextWorker("a")
	wantList(t, "the conflicts", second.bead.Checkout.Conflicts, "README.md")
	wantText(t, "README.md", second.run("cat README.md"), "<<<<<<<", "# Store", "# Market")
	second.finish("echo more >other")

	third := p.nextWorker("a")
	wantText(t, "the failure", third.lastFailure().Cause, "conflict", "README.md")
	p.wantOnBranch()
	third.finish("echo '# Market store' >README.md")
	p.awaitLanded("a")
	p.wantFiles("other")
	wantEqual(t, "README.md", p.remote.File(branch, "README.md"), "# Market store\n")
}

func TestACleanRetryStartsWithoutTheSavedWork(t *testing.T) {
	p := sharedFleet(t).newProject(t, func(p *project) { p.settings.Dispatch.MaxAttempts = 1 })
	p.create("a")
	p.nextWorker("a").finish("echo draft >note; exit 1")
	p.awaitStatus("a", "blocked")

	p.heddle("retry", "a", "--clean")

	next := p.nextWorker("a")
	wantEqual(t, "what differs from the tip", next.run("git status --porcelain"), "")
	wantList(t, "the saved work", p.savedVersions("note"), "draft")
	next.finish("echo afresh >other")
	p.awaitLanded("a")
	p.wantFiles("other")
}

func TestAnExitZeroWithNothingToLandFailsUnlessItSaysNoChange(t *testing.T) {
	f := sharedFleet(t)
	for name, script := range map[string]string{
		"no change":                   "true",
		"commits that net to nothing": "echo x >note; git add note; git commit -qm Add; git rm -q note; git commit -qm Remove",
		"an empty commit":             "git commit -q --allow-empty -m Done",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := f.newProject(t)
			p.create("a")
			w := p.nextWorker("a")
			w.run(script)
			w.answer(`{"reason": "All done"}`)

			next := p.nextWorker("a")
			wantText(t, "the failure", next.lastFailure().Cause, "noChange")
			next.run(script)
			next.answer(`{"noChange": true}`)

			p.wantAttempts("a", 2)
			wantEqual(t, "the count of the remote's refs", len(p.remote.Refs("refs/")), 1)
			wantEqual(t, "the count of gates", len(p.gates()), 0)
		})
	}
}

func TestASecondCheckoutOnAHostDownloadsOnlyWhatIsNew(t *testing.T) {
	p := newFleet(t, "east").newProject(t)
	var noise strings.Builder
	for noise.Len() < 1<<20 {
		noise.WriteString(rand.Text())
	}
	p.remote.Commit("main", "Add a large file", gittest.Files{"large": noise.String()})
	p.configure(overHTTP)
	p.create("a")
	p.nextWorker("a")
	first := p.server.BytesSent()

	p.remote.Commit("main", "Add a small file", gittest.Files{"small": "news\n"})
	p.create("b")
	wantEqual(t, "the second checkout", p.nextWorker("b").run("cat small; git fsck --no-dangling; git diff --stat HEAD; ls large"), "news\nlarge")

	if second := p.server.BytesSent() - first; first < noise.Len()/2 || first > noise.Len() || second > first/20 {
		t.Errorf("for a file of %d bytes, the first checkout downloaded %d and the second %d", noise.Len(), first, second)
	}
}

func TestAValidatorsCheckoutHasItsChildrensCommitsAndNothingOfItsOwnIsKept(t *testing.T) {
	p := sharedFleet(t).newProject(t, workOn("east"), withWorker("judge", func(w *client.Worker) { w.AgentID = "west" }),
		func(p *project) {
			p.settings.EpicValidation = client.EpicValidation{Worker: "judge", DocsUpdate: new(false)}
		})
	p.file(client.NewBead{ID: "epic", Title: "Sell things", Type: "epic"})
	p.file(client.NewBead{ID: "a", Title: "Do a", Parent: "epic"})
	p.file(client.NewBead{ID: "b", Title: "Do b", Parent: "epic", DependsOn: []string{"a"}})
	p.nextWorker("a").finish("echo first >a")
	p.nextWorker("b").finish("echo second >b")

	validator := p.nextWorker("epic")
	wantEqual(t, "the validator's checkout", validator.run("git log --format=%s; cat a b"), "Do b\nDo a\nStart\nfirst\nsecond")
	validator.run("echo scribbles of the validator >notes; git add notes; git commit -qm Notes")
	validator.answer(`{"met": true}`)

	p.awaitStatus("epic", "closed")
	p.awaitRemoved(validator)
	p.wantOnBranch("a", "b")
	p.wantNowhereOnRemote("scribbles")
}
