package gitmirror

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestEachBuildGoesOnTheLastOneThatWasMade(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n", "old": numbered(20, nil)})
	first, clash, lost := h.work(files{"a": "2\n"}), h.work(files{"a": "3\n"}), h.work(files{"b": "B\n"})
	same, moved := h.work(files{"a": "2\n"}), h.work(files{"old": numbered(20, map[int]string{3: "edited"})})
	remote.Git("update-ref", "-d", lost.Ref)
	tip := remote.Commit("heddle", "Rename", files{"old": gittest.Deleted, "new": numbered(20, nil)})

	build := builds(first, clash, lost, same, moved)
	result := newHost(t, remote.Dir).succeed(client.GitTask{Builds: build})
	refs := remote.Refs("refs/heddle/test/")
	equal(t, "builds", result.Builds, []client.GitBuilt{
		{ChangeID: "0", Parent: tip, Commit: refs[build[0].Ref]},
		{ChangeID: "1", Parent: refs[build[0].Ref], Conflicts: []string{"a"}},
		{ChangeID: "3", Parent: refs[build[0].Ref], Commit: refs[build[3].Ref]},
		{ChangeID: "4", Parent: refs[build[3].Ref], Commit: refs[build[4].Ref], Files: []string{"new"}},
	})
	equal(t, "missing", result.Missing, []string{lost.Ref})
	equal(t, "commits", len(remote.Log("heddle.."+build[4].Ref)), 3)
	contains(t, remote.File(build[4].Ref, "new"), "edited")
}

func TestABuildDoesNotBringBackWhatAPersonRemovedFromHistory(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	remote.Commit("heddle", "A mistake", files{"mistake": "M\n"})
	build := builds(h.work(files{"b": "B\n"}))
	remote.Git("update-ref", "refs/heads/heddle", "main")
	newHost(t, remote.Dir).succeed(client.GitTask{Builds: build})
	equal(t, "files", remote.Paths(build[0].Ref), []string{"a", "b"})
}

func TestBuildsGoOntoAnEarlierOneUnlessItIsLost(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	onto := h.landing(h.work(files{"b": "B\n"})).Advance.To
	task := client.GitTask{Onto: &onto, Builds: builds(h.work(files{"c": "C\n"}))}
	equal(t, "the parent", newHost(t, remote.Dir).succeed(task).Builds[0].Parent, onto.Commit)
	equal(t, "files", remote.Paths(task.Builds[0].Ref), []string{"a", "b", "c"})

	remote.Git("update-ref", "-d", onto.Ref)
	result := newHost(t, remote.Dir).succeed(task)
	equal(t, "missing", result.Missing, []string{onto.Ref})
	equal(t, "builds", result.Builds, nil)
}

func TestBuildsAreReportedOnlyAsFarAsTheyWerePushed(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	build := builds(h.work(files{"b": "B\n"}), h.work(files{"c": "C\n"}), h.work(files{"d": "D\n"}))
	remote.Hook("update", fmt.Sprintf(`[ $1 != %s ] || { echo 'over quota'; exit 1; }`, build[1].Ref))
	result := h.run(client.GitTask{Builds: build})
	contains(t, result.Error, "over quota")
	equal(t, "builds", result.Builds, []client.GitBuilt{{ChangeID: "0", Parent: remote.Rev("main"), Commit: remote.Rev(build[0].Ref)}})
}

func TestAConflictThatBelongsToNoFileIsStillAConflict(t *testing.T) {
	remote, h := setUp(t, files{"dir/a": numbered(9, nil), "dir/b": "b\nb\nb\n"})
	work := h.work(files{"dir/c": "C\n"})
	remote.Commit("heddle", "Split", files{"dir/a": gittest.Deleted, "dir/b": gittest.Deleted, "x/a": numbered(9, nil), "y/b": "b\nb\nb\n"})
	equal(t, "conflicts", h.succeed(client.GitTask{Builds: builds(work)}).Builds[0].Conflicts, []string{"dir"})
}

func TestACatchUpIsAMergeThatAWorkerResolvesIfItMust(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	tip, head := remote.Commit("heddle", "Ours", files{"b": "B\n"}), remote.Commit("main", "Theirs", files{"a": "theirs\n"})
	build := builds(client.GitWork{Merges: head})
	equal(t, "files", h.succeed(client.GitTask{Builds: build}).Builds[0].Files, []string{"a"})
	equal(t, "parents", remote.Log(build[0].Ref)[0].Parents, []string{tip, head})

	tip = remote.Commit("heddle", "Ours too", files{"a": "ours\n"})
	equal(t, "conflicts", h.succeed(client.GitTask{Builds: build}).Builds[0].Conflicts, []string{"a"})
	w := h.resume(client.GitWork{Merges: head})
	equal(t, "conflicts", w.tree.Conflicts, []string{"a"})
	contains(t, w.read("a"), "<<<<<<< heddle-branch", ">>>>>>> heddle-head")
	equal(t, "the merge in progress", w.git("log", "-1", "--format=%s", "MERGE_HEAD"), "Theirs")
	// Keeping our side leaves the tree as it was, and is work all the same.
	work := w.write(files{"a": "ours\n"}).publish()
	equal(t, "parents", remote.Log(work.Ref)[0].Parents, []string{tip, head})

	tip = remote.Commit("heddle", "Meanwhile", files{"c": "C\n"})
	build = builds(work)
	newHost(t, remote.Dir).succeed(client.GitTask{Builds: build})
	equal(t, "parents", remote.Log(build[0].Ref)[0].Parents, []string{tip, head})
	equal(t, "content", remote.File(build[0].Ref, "a")+remote.File(build[0].Ref, "c"), "ours\nC\n")

	work.Merges = remote.Commit("main", "Theirs too", files{"d": "D\n"})
	w = h.resume(work)
	equal(t, "conflicts with a later HEAD", w.tree.Conflicts, nil)
	equal(t, "content with a later HEAD", w.read("a")+w.read("d"), "ours\nD\n")
}

func TestCommitsHaveTheHostsIdentityIfItHasOne(t *testing.T) {
	remote := gittest.New(t)
	hostConfig(t, "[user]\nname = Build Bot\nemail = bot@example.com\n[commit]\ngpgSign = true\n")
	h := newHost(t, remote.Dir)
	commit := h.landing(h.work(files{"a": "A\n"})).Advance.To.Commit
	equal(t, "identities", remote.Git("log", "-1", "--format=%an %ae, %cn %ce", commit), "Build Bot bot@example.com, Build Bot bot@example.com")
}

func TestARepositoryOfSHA256ObjectsWorksLikeAnyOther(t *testing.T) {
	t.Parallel()
	remote := gittest.Empty(t, "--object-format=sha256")
	remote.Commit("main", "Start", files{"a": "1\n", "b": "1\n"})
	h := newHost(t, remote.Dir)
	work := h.work(files{"a": "2\n"})
	remote.Commit("main", "Theirs", files{"a": "3\n"})
	w := newHost(t, remote.Dir).resume(work)
	contains(t, w.save().Refusal, "conflict markers")
	task := h.landing(w.write(files{"a": "4\n"}).publish())
	equal(t, "contained", h.succeed(task).Seen.Contains, task.Ask)
	equal(t, "content", remote.File("heddle", "a"), "4\n")
}

func BenchmarkSixteenBuilds(b *testing.B) {
	remote := gittest.Empty(b)
	remote.Commit("main", "Start", manyFiles(5000))
	h := newHost(b, remote.Dir)
	var works []client.GitWork
	for i := range 16 {
		works = append(works, h.work(files{fmt.Sprint("new", i): strings.Repeat("x", i)}))
	}
	for i := 0; b.Loop(); i++ {
		build := builds(works...)
		build[0].Message = fmt.Sprint("Round ", i)
		equal(b, "builds", len(h.succeed(client.GitTask{Builds: build}).Builds), 16)
	}
}
