package gittest_test

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestAServedRemoteAnswersOnlyAHostWithTheLogin(t *testing.T) {
	remote := gittest.New(t)
	commit := remote.Commit("topic", "Swap", gittest.Files{"README.md": gittest.Deleted, "a b": "text\n"})
	if log := remote.Log("topic"); len(log) != 2 || log[0].ID != commit || log[0].Message != "Swap\n" || !slices.Equal(remote.Paths("topic"), []string{"a b"}) {
		t.Fatalf("topic has %v, and the files %q", log, remote.Paths("topic"))
	}
	server := remote.Serve()
	reaches := func(env []string) bool {
		cmd := exec.Command("git", "ls-remote", "--exit-code", server.URL, "topic")
		cmd.Env = slices.Concat(os.Environ(), env, []string{"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS="})
		return cmd.Run() == nil
	}
	if with, without := reaches(gittest.LoginEnv()), reaches(gittest.Env()); !with || without {
		t.Errorf("reached with the login: %t, and without: %t", with, without)
	}
	server.SetUnreachable(true)
	if reaches(gittest.LoginEnv()) {
		t.Error("an unreachable server answered")
	}
}
