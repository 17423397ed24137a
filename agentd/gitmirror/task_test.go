package gitmirror

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestWorkLandsOverHTTPThroughThreeHosts(t *testing.T) {
	t.Parallel()
	remote := gittest.New(t)
	url, start := remote.Serve().URL, remote.Rev("main")
	coder, builder, tester := newHost(t, url), newHost(t, url), newHost(t, url)
	a, b := coder.work(files{"a": "A\n"}), coder.work(files{"b": "B\n"})

	build := builds(a, b)
	build[1].Message = "# Not a comment  \n\n\n--amend\n\nBead: shop-1"
	made := builder.succeed(client.GitTask{Builds: build}).Builds
	last := client.GitCommit{Commit: made[1].Commit, Ref: build[1].Ref}
	gate := tester.start(client.Checkout{At: &last})
	equal(t, "the gate's files", gate.read("a")+gate.read("b"), "A\nB\n")

	refs := []string{build[0].Ref, build[1].Ref, a.Ref, b.Ref, newRef("absent")}
	ask := []string{made[0].Commit, a.Commit, made[1].Commit}
	result := coder.succeed(client.GitTask{Advance: &client.GitAdvance{From: start, To: last}, Ask: ask, Delete: refs})
	equal(t, "the result", result, client.GitTaskResult{Deleted: union(refs, nil), Seen: &client.GitSeen{
		Tip: last.Commit, Exists: true, Created: true, Head: "main", HeadCommit: start, Ahead: 2, Contains: []string{made[0].Commit, made[1].Commit},
	}})
	equal(t, "the branch", remote.Log("main..heddle"), []gittest.Commit{
		{ID: made[1].Commit, Parents: []string{made[0].Commit}, Author: "Heddle <heddle@localhost>", Message: build[1].Message},
		{ID: made[0].Commit, Parents: []string{start}, Author: "Heddle <heddle@localhost>", Message: "Change 0\n"},
	})
	equal(t, "refs left on the remote", remote.Refs(heddleRefs), nil)
	equal(t, "work left in the mirror", coder.git("for-each-ref", startRefs, savedRefs), "")
}

func TestAnAdvanceThatIsRepeatedLandsOnce(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	task := h.landing(h.work(files{"a": "2\n"}))
	first, second := h.succeed(task), newHost(t, remote.Dir).succeed(task)
	equal(t, "created", []bool{first.Seen.Created, second.Seen.Created}, []bool{true, false})
	equal(t, "contained", second.Seen.Contains, task.Ask)
	equal(t, "the refusal", second.Refusal, "")
	equal(t, "commits", len(remote.Log("heddle")), 2)
}

// beforePush runs a command just before each push, which is after the host has looked at the remote.
func beforePush(t *testing.T, command string) {
	t.Helper()
	path := os.Getenv("PATH")
	wrapper := script(t, "git", fmt.Sprintf(`PATH='%s'; case " $* " in *' push '*) %s; esac; exec git "$@"`, path, command))
	t.Setenv("PATH", filepath.Dir(wrapper)+":"+path)
}

func TestAPersonsPushDuringAnAdvanceStaysAndIsNoRefusal(t *testing.T) {
	for _, move := range []string{"forward", "rewind", "create"} {
		t.Run(move, func(t *testing.T) {
			remote := gittest.New(t)
			theirs := remote.Rev("main")
			if move != "create" {
				remote.Commit("heddle", "Second", files{"b": "B\n"})
			}
			if move == "forward" {
				theirs = remote.Commit("other", "Theirs", files{"c": "C\n"})
			}
			h := newHost(t, remote.Dir)
			task := h.landing(h.work(files{"a": "A\n"}))
			beforePush(t, fmt.Sprintf("git -C '%s' update-ref refs/heads/heddle %s", remote.Dir, theirs))
			result := h.succeed(task)
			equal(t, "the branch", remote.Rev("heddle"), theirs)
			equal(t, "the tip", result.Seen.Tip, theirs)
			equal(t, "contained", result.Seen.Contains, nil)
			equal(t, "created", result.Seen.Created, false)
			equal(t, "the refusal", result.Refusal, "")
		})
	}
}

func TestAnAdvanceIsSkippedOnceTheTipHasMoved(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	remote.Git("branch", "heddle", "main")
	start := remote.Rev("main")
	h.remote.FollowsHead = true
	task := h.landing(h.work(files{"a": "2\n"}))
	head := remote.Commit("main", "Theirs", files{"b": "B\n"})
	task.Ask = append(task.Ask, head, start)
	equal(t, "the result", h.succeed(task), client.GitTaskResult{Seen: &client.GitSeen{
		Tip: head, Exists: true, Head: "main", HeadCommit: head, Behind: 1, Contains: []string{start},
	}})

	task.FastForward = true
	equal(t, "behind, after a fast-forward", h.succeed(task).Seen.Behind, 0)
	equal(t, "the branch", remote.Rev("heddle"), head)
}

func TestAFastForwardNeitherCreatesABranchNorMovesOneThatDiverged(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	h.remote.FollowsHead = true
	equal(t, "exists", h.succeed(client.GitTask{FastForward: true}).Seen.Exists, false)
	ours, head := remote.Commit("heddle", "Ours", files{"b": "B\n"}), remote.Commit("main", "Theirs", files{"c": "C\n"})
	equal(t, "seen", h.succeed(client.GitTask{FastForward: true}).Seen, &client.GitSeen{Tip: ours, Exists: true, Head: "main", HeadCommit: head, Ahead: 1, Behind: 1})
}

func TestTheBranchIsNeverForced(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	task := h.landing(h.work(files{"a": "2\n"}))
	task.Advance.From = remote.Commit("heddle", "Theirs", files{"b": "B\n"})
	contains(t, h.succeed(task).Refusal, "does not descend")
	equal(t, "the branch", remote.Rev("heddle"), task.Advance.From)
}

func TestAPushThatDoesNotMoveTheBranchIsARefusal(t *testing.T) {
	for name, c := range map[string]struct{ hook, script, want string }{
		"declined": {"pre-receive", "echo 'heddle is a protected branch' >&2; exit 1", "remote: heddle is a protected branch"},
		"undone":   {"post-receive", "git update-ref -d refs/heads/heddle", "accepted the push, but its branch heddle did not move"},
	} {
		t.Run(name, func(t *testing.T) {
			remote, h := setUp(t, files{"a": "1\n"})
			task := h.landing(h.work(files{"a": "2\n"}))
			remote.Hook(c.hook, c.script)
			result := h.succeed(task)
			contains(t, result.Refusal, c.want)
			lacks(t, result.Refusal, "objects", "Total", "%")
			equal(t, "seen", result.Seen, &client.GitSeen{Tip: task.Advance.From, Head: "main", HeadCommit: task.Advance.From})
		})
	}
}

func TestAFailedRefreshAfterAPushIsNoAnswer(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	task := h.landing(h.work(files{"a": "2\n"}))
	remote.Hook("post-receive", "mv HEAD HEAD.away")
	result := h.run(task)
	contains(t, result.Error, "does not appear to be a git repository")
	equal(t, "the rest", result, client.GitTaskResult{Error: result.Error})

	check(t, os.Rename(filepath.Join(remote.Dir, "HEAD.away"), filepath.Join(remote.Dir, "HEAD")))
	equal(t, "contained", h.succeed(task).Seen.Contains, task.Ask)
}

func TestAnAdvanceToALostCommitReportsItMissing(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	task := h.landing(h.work(files{"a": "2\n"}))
	remote.Git("update-ref", "-d", task.Advance.To.Ref)
	result := newHost(t, remote.Dir).succeed(task)
	equal(t, "missing", result.Missing, []string{task.Advance.To.Ref})
	equal(t, "exists", result.Seen.Exists, false)
}

func TestWorkIsPublishedLaterToACorrectedURL(t *testing.T) {
	t.Parallel()
	remote := gittest.New(t)
	server := remote.Serve()
	h := newHost(t, server.URL)
	w := h.checkout().write(files{"a": "A\n"})
	server.SetUnreachable(true)
	work := *w.save().Work
	remoteError(t, h.Publish(t.Context(), server.URL, work))

	lost := client.GitUnpublished{URL: server.URL, Commit: strings.Repeat("1", 40), Ref: newRef("work")}
	task := client.GitTask{Publish: []client.GitUnpublished{{URL: server.URL, Commit: work.Commit, Ref: work.Ref}, lost}}
	failed := h.run(task)
	contains(t, failed.Error, "unable to access")
	equal(t, "the rest", failed, client.GitTaskResult{Error: failed.Error})

	h.remote.URL = remote.Dir
	for _, publisher := range []*host{h, newHost(t, remote.Dir)} {
		result := publisher.succeed(task)
		equal(t, "published", result.Published, []string{work.Ref})
		equal(t, "missing", result.Missing, []string{lost.Ref})
	}
	equal(t, "the remote's refs", remote.Refs(heddleRefs), map[string]string{work.Ref: work.Commit})
}

func TestAHostThatMayOnlyReadIsToldSo(t *testing.T) {
	t.Parallel()
	server := gittest.New(t).Serve()
	h := newHost(t, server.URL)
	server.SetReadOnly(true)
	work := h.checkout().write(files{"a": "A\n"}).save().Work
	contains(t, remoteError(t, h.Publish(t.Context(), server.URL, *work)), "this login may not push")
}

func TestOnlyRefsThatAreGoneCountAsDeleted(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	kept, gone, absent := "refs/heddle/kept", "refs/heddle/gone", "refs/heddle/kept-absent"
	remote.Git("update-ref", kept, "main")
	remote.Git("update-ref", gone, "main")
	remote.Hook("update", `case $1 in *kept*) echo 'not that one'; exit 1; esac`)
	result := h.run(client.GitTask{Delete: []string{kept, gone, absent}})
	contains(t, result.Error, "not that one")
	equal(t, "deleted", result.Deleted, []string{gone, absent})
	equal(t, "deleted", h.succeed(client.GitTask{Delete: []string{absent}}).Deleted, []string{absent})
}

func TestNamesAreNeverOptionsOrRefspecs(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	main, ok := remote.Rev("main"), h.remote
	for want, task := range map[string]client.GitTask{
		"begins with a dash":          {Remote: client.GitRemote{URL: "--upload-pack=false", Branch: "b"}},
		"ext or fd transport":         {Remote: client.GitRemote{URL: "ext::false", Branch: "b"}},
		"URL is empty":                {Remote: client.GitRemote{Branch: "b"}},
		`"a:b" is not a valid name`:   {Remote: client.GitRemote{URL: ok.URL, Branch: "a:b"}},
		`"" is not a valid name`:      {Remote: client.GitRemote{URL: ok.URL}},
		`"refs/heads/main" is not`:    {Remote: ok, Delete: []string{"refs/heads/main"}},
		`"refs/heddle/*" is not`:      {Remote: ok, Delete: []string{"refs/heddle/*"}},
		`"refs/heddle/../heads/main"`: {Remote: ok, Publish: []client.GitUnpublished{{URL: ok.URL, Commit: main, Ref: "refs/heddle/../heads/main"}}},
		`"refs/heads/b" is not`:       {Remote: ok, Builds: []client.GitBuild{{Work: client.GitWork{Merges: main}, Ref: "refs/heads/b"}}},
		`"--all" is not the full id`:  {Remote: ok, Ask: []string{"--all"}},
	} {
		contains(t, h.Run(t.Context(), task).Error, want)
	}
	equal(t, "the remote's refs", remote.Refs("refs/"), map[string]string{"refs/heads/main": main})
}

func TestAPinnedHeadStandsForHEADWhileTheRemoteHasIt(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	remote.Git("branch", "heddle", "main")
	head := remote.Commit("main", "Second", files{"a": "2\n"})
	private := remote.Commit("wip", "Private", files{"b": "B\n"})
	remote.Git("symbolic-ref", "HEAD", "refs/heads/wip")
	h.remote.FollowsHead = true
	equal(t, "with no pin", h.checkout().tree.Commit, private)

	h.remote.Head = "main"
	equal(t, "the checkout", h.checkout().tree.Commit, head)
	equal(t, "seen", h.succeed(client.GitTask{}).Seen, &client.GitSeen{Tip: head, Exists: true, Head: "main", HeadCommit: head, Behind: 1})
	h.succeed(client.GitTask{FastForward: true})
	equal(t, "the branch", remote.Rev("heddle"), head)

	h.remote.Head = "gone"
	equal(t, "seen without it", h.succeed(client.GitTask{}).Seen, &client.GitSeen{Tip: private, Exists: true, Head: "wip", HeadCommit: private, Behind: 1})
	h.remote.Head = "ma*"
	contains(t, h.run(client.GitTask{}).Error, `"ma*" is not a valid name`)
}

func TestWhatLandedIsDroppedOnlyIfTheTipLacksItsChanges(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	task := client.GitTask{LastLanded: remote.Commit("heddle", "Landed", files{"a": "2\n"})}
	remote.Commit("heddle", "Later", files{"b": "B\n"})
	equal(t, "on the branch", h.succeed(task).Seen.Dropped, false)
	remote.Git("branch", "--force", "heddle", "main")
	equal(t, "after a reset", h.succeed(task).Seen.Dropped, true)
	equal(t, "on a host that never had it", newHost(t, remote.Serve().URL).succeed(task).Seen.Dropped, false)
	remote.Git("branch", "-D", "heddle")
	remote.Commit("main", "Another", files{"a": "3\n"})
	equal(t, "with a conflict", h.succeed(task).Seen.Dropped, true)
	remote.Commit("main", "Squashed", files{"a": "2\n", "c": "C\n"})
	equal(t, "after a squash", h.succeed(task).Seen.Dropped, false)
	contains(t, h.run(client.GitTask{LastLanded: "--all"}).Error, "not the full id")
}
