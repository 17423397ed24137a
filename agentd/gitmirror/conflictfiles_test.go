package gitmirror

import (
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestAConflictWithoutMarkersIsNotResolvedByDoingNothing(t *testing.T) {
	remote, h := setUp(t, files{".gitignore": "*.heddle-conflict\n", "bin": "\x00base", "edited": "1\n", "dir/deleted": "2\n", "text": "3\n"})
	work := h.work(files{"bin": "\x00mine", "edited": "mine\n", "dir/deleted": gittest.Deleted, "text": "mine too\n"})
	remote.Commit("heddle", "Theirs", files{"bin": "\x00theirs", "edited": gittest.Deleted, "dir/deleted": "theirs\n", "text": "theirs too\n"})
	w := h.resume(work)
	equal(t, "conflicts", w.tree.Conflicts, []string{"bin", "dir/deleted", "edited", "text"})
	equal(t, "the versions", w.read("bin")+w.read("bin"+conflictFileSuffix)+w.read("edited"+conflictFileSuffix), "\x00theirs\x00minemine\n")
	contains(t, w.read("dir/deleted"+conflictFileSuffix), "deleted or moved it")
	contains(t, w.write(files{"text": "both\n"}).save().Refusal, `delete "bin.heddle-conflict", "dir/deleted.heddle-conflict", "edited.heddle-conflict"`)

	work = w.write(files{"edited" + conflictFileSuffix: gittest.Deleted}).publish()
	remote.Commit("heddle", "Later", files{"later": "L\n"})
	w = newHost(t, remote.Dir).resume(work)
	equal(t, "conflicts in the next attempt", w.tree.Conflicts, []string{"bin", "dir/deleted"})
	saved := w.write(files{"bin": w.read("bin" + conflictFileSuffix)}).write(files{"bin" + conflictFileSuffix: gittest.Deleted, "dir/deleted" + conflictFileSuffix: gittest.Deleted}).save()
	equal(t, "the refusal once they are decided", saved.Refusal, "")
	equal(t, "files", saved.Files, []string{"bin", "edited", "text"})
}

func TestACatchUpFlagsItsConflictsWithoutMarkersWhateverTheirNames(t *testing.T) {
	long := strings.Repeat("n", 250)
	remote, h := setUp(t, files{"a": "1\n"})
	remote.Commit("heddle", "Ours", files{"bin": "\x00ours", long: "\x00ours", "place": "a file\n"})
	w := h.resume(client.GitWork{Merges: remote.Commit("main", "Theirs", files{"bin": "\x00head", long: "\x00long", "place/x": "X\n"})})
	equal(t, "HEAD's versions", w.read("bin"+conflictFileSuffix)+w.read(digest(long)+conflictFileSuffix), "\x00head\x00long")
	contains(t, w.save().Refusal, "undecided", `"bin.heddle-conflict"`, `"place~heddle-branch`)
}
