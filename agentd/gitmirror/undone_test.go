package gitmirror

import (
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestAMergeThatWasUndoneIsNotSaved(t *testing.T) {
	remote, h := setUp(t, files{"both": "1\n", "old": "O\n"})
	remote.Commit("heddle", "Ours", files{"both": "ours\n", "place": "a file\n"})
	head := remote.Commit("main", "Theirs", files{"both": "theirs\n", "fix": "F\n", "old": gittest.Deleted, "place/x": "X\n"})
	w := h.resume(client.GitWork{Merges: head})
	w.git("reset", "--quiet", "--hard")
	saved := w.save()
	equal(t, "work", saved.Work, nil)
	contains(t, saved.Refusal, "the merge was undone", `: "fix", "old".`)
	equal(t, "refs", h.git("for-each-ref", savedRefs), "")
	contains(t, w.write(files{"fix": "F\n"}).save().Refusal, `: "old".`)

	saved = w.write(files{"fix": "adapted\n", "old": gittest.Deleted}).save()
	equal(t, "the refusal when only conflicts went the branch's way", saved.Refusal, "")
	equal(t, "files", saved.Files, []string{"fix", "old"})
}

func TestACleanMergeIsSavedUntouched(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	remote.Commit("heddle", "Ours", files{"b": "B\n"})
	saved := h.resume(client.GitWork{Merges: remote.Commit("main", "Theirs", files{"a": "2\n"})}).save()
	equal(t, "the refusal", saved.Refusal, "")
	equal(t, "files", saved.Files, []string{"a"})
}
