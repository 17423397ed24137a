package gitmirror

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func (w *worker) link(targets files) *worker {
	w.host.tb.Helper()
	for name, target := range targets {
		check(w.host.tb, os.RemoveAll(w.path(name)))
		check(w.host.tb, os.MkdirAll(filepath.Dir(w.path(name)), 0o755))
		check(w.host.tb, os.Symlink(target, w.path(name)))
	}
	return w
}

func TestFilesHasEachNameThatLinksGiveAChangedPath(t *testing.T) {
	_, h := setUp(t, files{"tools/ci/t.sh": "1\n", "other/t.sh": "1\n", "plain": "1\n"})
	h.succeed(h.landing(h.checkout().link(files{
		"ci": "tools/ci", "test.sh": "ci/t.sh", "bin/check": "../test.sh", "x": "bin", "up": "ci/../../other/t.sh",
		"ping": "pong", "pong": "ping", "outside": "../plain", "absolute": "/plain",
	}).publish()))
	equal(t, "a plain file", h.checkout().write(files{"plain": "2\n"}).save().Files, []string{"plain"})
	equal(t, "a file behind links", h.checkout().write(files{"test.sh": "true\n"}).save().Files,
		[]string{"bin/check", "ci/t.sh", "test.sh", "tools/ci/t.sh", "x/check"})
	equal(t, "a link on the way", h.checkout().link(files{"ci": "other"}).save().Files,
		[]string{"bin/check", "ci", "ci/t.sh", "test.sh", "up", "x/check"})
	equal(t, "a new link", h.checkout().link(files{"new": "other"}).write(files{"other/t.sh": "2\n"}).save().Files,
		[]string{"new", "new/t.sh", "other/t.sh", "up"})
}

func TestLinksToTheirOwnFoldersGiveFewNames(t *testing.T) {
	l := newLinks(files{"self": ".", "a/top": "..", "b/top": ".."})
	equal(t, "names", union(l.aliases([]string{"f"}), nil), []string{"a/top/f", "b/top/f", "f", "self/f"})
}

func TestAChangeWithTooManyNamesIsRefused(t *testing.T) {
	_, h := setUp(t, files{"a": "1\n"})
	w := h.checkout().write(files{"0/f": "F\n"})
	// Each level doubles the names.
	for i := range 30 {
		w.link(files{fmt.Sprint(i+1, "/a"): fmt.Sprint("../", i), fmt.Sprint(i+1, "/b"): fmt.Sprint("../", i)})
	}
	equal(t, "saved", w.save(), Saved{Refusal: string(errTooManyNames)})
}
