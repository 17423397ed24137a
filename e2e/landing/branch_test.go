package landing

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestTheBranchIsFastForwardedOnceHeadContainsIt(t *testing.T) {
	p := sharedFleet(t).newProject(t)
	p.submit("a", "echo done >a")
	p.awaitLanded("a")

	p.remote.Git("branch", "--force", "main", branch)
	head := p.remote.Commit("main", "Go on after the pull request", gittest.Files{"theirs": "new\n"})
	p.fetch()

	testkit.Eventually(t, func() error {
		if tip := p.tip(); tip != head {
			return fmt.Errorf("the branch is at %s, and main at %s", tip, head)
		}
		return nil
	})
	p.submit("b", "cp theirs b")
	p.awaitLanded("a", "b")
	wantEqual(t, "main", p.remote.Rev("main"), head)
}

// diverge lands a bead that writes the file note, and then a person commits to main.
func (p *project) diverge(theirs gittest.Files) (landed, head string) {
	p.t.Helper()
	p.submit("a", "echo ours >note")
	p.awaitLanded("a")
	landed, head = p.tip(), p.remote.Commit("main", "Go on without the branch", theirs)
	p.fetch()
	p.awaitDistance(1, 1)
	wantEqual(p.t, "the branch that has diverged", p.tip(), landed)
	return landed, head
}

func (p *project) awaitDistance(ahead, behind int) {
	p.t.Helper()
	testkit.Eventually(p.t, func() error {
		if b := testkit.Must(p.API.GetBranchWithResponse(p.t.Context(), p.name)).JSON200; b.Ahead != ahead || b.Behind != behind {
			return fmt.Errorf("the branch is %d ahead and %d behind, not %d and %d", b.Ahead, b.Behind, ahead, behind)
		}
		return nil
	})
}

// catchUp returns the bead that merges main.
func (p *project) catchUp() string {
	p.t.Helper()
	printed := p.heddle("catch-up")
	changes := all(p.API.Changes(p.t.Context(), p.name, client.ListChangesParams{NewestFirst: new(true)}))
	wantText(p.t, "what catch-up printed", printed, changes[0].BeadID)
	return changes[0].BeadID
}

func TestCatchingUpMergesHeadThroughTheGateWithNoWorker(t *testing.T) {
	p := sharedFleet(t).newProject(t)
	landed, head := p.diverge(gittest.Files{"theirs": "new\n"})

	wantText(t, "the status", p.heddle("status"), "heddle catch-up")
	merge := p.catchUp()

	p.awaitLanded("a", merge)
	p.wantFiles("note", "theirs")
	wantList(t, "the merge's parents", p.remote.Log(branch)[0].Parents, landed, head)
	wantEqual(t, "the count of its workers", len(p.workers(merge)), 0)
	wantEqual(t, "main", p.remote.Rev("main"), head)
	p.awaitDistance(2, 0)
}

func TestACatchUpThatConflictsIsResolvedByAWorkerAndLandsAsAMerge(t *testing.T) {
	p := sharedFleet(t).newProject(t)
	landed, head := p.diverge(gittest.Files{"note": "theirs\n", "other": "new\n"})

	merge := p.catchUp()

	w := p.nextWorker(merge)
	wantList(t, "the conflicts", w.bead.Checkout.Conflicts, "note")
	wantText(t, "the note", w.run("cat note"), "<<<<<<<", "ours", "theirs")
	wantEqual(t, "the branch meanwhile", p.tip(), landed)
	w.finish("echo both >note; git add -A; git commit -qm Resolve")

	p.awaitLanded("a", merge)
	p.wantFiles("note", "other")
	wantList(t, "the merge's parents", p.remote.Log(branch)[0].Parents, landed, head)
	wantEqual(t, "the note", p.remote.File(branch, "note"), "both\n")
	p.awaitDistance(2, 0)
}

// inWorkingCopy makes the remote a person's own clone, on the given branch, with staged, edited and untracked files.
func inWorkingCopy(checkedOut string) option {
	return func(p *project) {
		p.moveRemote(p.remote.Clone(), "shop")
		p.settings.Repository.URL = p.remote.Dir
		p.remote.Git("checkout", "--quiet", "-B", checkedOut)
		p.remote.Git("config", "receive.autoGC", "false")
		for _, name := range []string{"staged", "untracked", "README.md"} {
			rig.Write(p.t, filepath.Join(p.remote.Dir, name), "a person's unfinished work\n")
		}
		p.remote.Git("add", "staged")
	}
}

// workingCopy maps each of the person's files, with git's index, HEAD and configuration, to its content.
func (p *project) workingCopy() map[string]string {
	files := map[string]string{"HEAD's commit": p.remote.Rev("HEAD")}
	for _, name := range []string{".git/index", ".git/HEAD", ".git/config"} {
		files[name] = read(p.remote.Dir, name)
	}
	err := fs.WalkDir(os.DirFS(p.remote.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git" {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			files[name] = read(p.remote.Dir, name)
		}
		return err
	})
	return testkit.Must(files, err)
}

func TestLandingInAPersonsOwnRepositoryLeavesTheWorkingCopyAlone(t *testing.T) {
	f := sharedFleet(t)
	t.Run("on another branch", func(t *testing.T) {
		t.Parallel()
		p := f.newProject(t, inWorkingCopy("main"))
		before := p.workingCopy()
		p.create("a")
		w := p.nextWorker("a")
		wantEqual(t, "the checkout", w.run("ls; cat README.md"), "README.md\ntest.sh\n# Shop")
		w.finish("echo done >a; echo '# Store' >README.md")

		p.awaitLanded("a")
		p.awaitPruned()
		p.wantFiles("a")
		if after := p.workingCopy(); !maps.Equal(before, after) {
			t.Errorf("the working copy went from %q to %q", before, after)
		}
	})
	t.Run("on the branch that changes land on", func(t *testing.T) {
		t.Parallel()
		p := f.newProject(t, inWorkingCopy(branch))
		before := p.workingCopy()
		p.submit("a", "echo done >a")

		p.awaitInbox("branch is currently checked out", "switch it to another")
		p.wantUnblamed("a")
		if after := p.workingCopy(); !maps.Equal(before, after) {
			t.Errorf("the working copy went from %q to %q", before, after)
		}

		p.remote.Git("checkout", "--quiet", "main")
		p.fetch()
		p.awaitLanded("a")
	})
}
