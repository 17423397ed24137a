package gitmirror

import (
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
	result := coder.succeed(client.GitTask{Advance: &client.GitAdvance{From: start, To: last}, Ask: ask, Delete: refs, CheckPush: true})
	equal(t, "the result", result, client.GitTaskResult{Deleted: union(refs, nil), Seen: &client.GitSeen{
		Tip: last.Commit, Exists: true, Created: true, Head: "main", HeadCommit: start, Ahead: 2, Contains: []string{made[0].Commit, made[1].Commit},
	}})
	equal(t, "the branch", remote.Log("main..heddle"), []gittest.Commit{
		{ID: made[1].Commit, Parents: []string{made[0].Commit}, Author: "Heddle <heddle@localhost>", Message: build[1].Message},
		{ID: made[0].Commit, Parents: []string{start}, Author: "Heddle <heddle@localhost>", Message: "Change 0\n"},
	})
	equal(t, "refs left on the remote", remote.Refs(ownRefs), nil)
	equal(t, "work left in the mirror", coder.git("for-each-ref", startRefs, savedRefs), "")
}
