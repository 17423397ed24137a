package gitmirror

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

// modes returns the mode and the path of each entry of saved work.
func (h *host) modes(saved Saved) []string {
	h.tb.Helper()
	return splitZ(h.git("ls-tree", "-r", "-z", "--format=%(objectmode) %(path)", saved.Work.Commit))
}

func TestTheFilesAreOneCommitWhateverTheWorkerDidWithGit(t *testing.T) {
	for name, act := range map[string]func(*worker){
		"nothing": func(*worker) {},
		"commits on another branch": func(w *worker) {
			w.git("switch", "--quiet", "--orphan", "other")
			w.git("checkout", "heddle", "--", "kept")
			w.git("add", "--all")
			w.git("commit", "-m", "Mine")
			w.git("gc", "--quiet", "--prune=now")
		},
		"deletes .git":      func(w *worker) { w.write(files{".git": gittest.Deleted}) },
		"redirects .git":    func(w *worker) { w.write(files{".git": gittest.Deleted}).write(files{".git": "gitdir: /nowhere\n"}) },
		"excludes its file": func(w *worker) { w.write(files{".git/info/exclude": "*\n", ".git/config": "[broken"}) },
	} {
		t.Run(name, func(t *testing.T) {
			_, h := setUp(t, files{"kept": "K\n"})
			w := h.checkout().write(files{"new": "N\n"})
			act(w)
			saved := w.save()
			equal(t, "work", saved.Work, &client.GitWork{Commit: saved.Work.Commit, Ref: w.tree.SaveRef, Base: w.tree.Commit})
			equal(t, "files", saved.Files, []string{"new"})
			equal(t, "parents", h.git("log", "-1", "--format=%P", saved.Work.Commit), w.tree.Commit)
			equal(t, "a repeat", w.save(), saved)
		})
	}
}

func TestCommitsThatNetToNothingAreNoWork(t *testing.T) {
	_, h := setUp(t, files{"a": "1\n"})
	w := h.checkout()
	w.write(files{"a": "2\n"}).git("commit", "-am", "There")
	w.write(files{"a": "1\n"}).git("commit", "-am", "And back")
	equal(t, "saved", w.save(), Saved{})
	equal(t, "refs", h.git("for-each-ref", startRefs, savedRefs), "")
}

func TestSaveIgnoresWhatGitWould(t *testing.T) {
	_, h := setUp(t, files{".gitignore": "*.log\nbuild/\nout/*\n!out/keep\n", "tracked.log": "1\n", "build/tracked": "1\n", "src/a": "1\n"})
	w := h.checkout().write(files{
		"tracked.log": "2\n", "new.log": "x", "build/tracked": "2\n", "build/new": "x", "build/.gitignore": "!new\n", "out/keep": "x", "out/drop": "x",
		"src/build": "a file", "src/deep/.gitignore": "!wanted.log\n/tmp\n", "src/deep/wanted.log": "x", "src/deep/tmp/x": "x", "src/deep/er/tmp": "x",
		"venv/.gitignore": "*\n", "venv/lib/x": "x", ":(top)odd": "x", ":!odd.log": "x", "-n *?[": "x", "new\nline": "x", "back\\slash.log": "x",
	})
	saved := w.save()
	w.git("add", "--all")
	equal(t, "the tree", h.git("rev-parse", treeOf(saved.Work.Commit)), w.git("write-tree"))
	equal(t, "files", saved.Files, []string{
		"-n *?[", ":(top)odd", "build/tracked", "new\nline", "out/keep", "src/build", "src/deep/.gitignore", "src/deep/er/tmp", "src/deep/wanted.log", "tracked.log",
	})
}

func TestAnIgnoredFileThatWasAddedOnPurposeIsSaved(t *testing.T) {
	_, h := setUp(t, files{".gitignore": "*.log\nbuild/\n"})
	w := h.checkout().write(files{"new": "N\n", "f.log": "1\n", "not.log": "x", "gone.log": "x", "build/deep/f": "1\n", "build/deep/not": "x", "build/not": "x"})
	w.git("add", "--force", "f.log", "gone.log")
	w.git("commit", "-m", "Add a fixture")
	w.git("add", "--force", "build/deep/f")
	w.write(files{"gone.log": gittest.Deleted})
	equal(t, "files", w.save().Files, []string{"build/deep/f", "f.log", "new"})

	index := w.path(indexPath)
	check(t, os.Rename(index, index+".real"))
	for name, replace := range map[string]func() error{
		"absent": func() error { return nil },
		"damaged": func() error {
			return os.WriteFile(index, []byte("DIRC, and then no index at all, however long"), 0o644)
		},
		"a link":    func() error { return os.Symlink("index.real", index) },
		"a FIFO":    func() error { return syscall.Mkfifo(index, 0o644) },
		"too large": func() error { return errors.Join(os.WriteFile(index, nil, 0o644), os.Truncate(index, 1<<40)) },
	} {
		check(t, errors.Join(os.RemoveAll(index), replace()))
		equal(t, "files if the index is "+name, w.save().Files, []string{"new"})
	}
}

func TestLinksAreStoredAndNeverFollowed(t *testing.T) {
	_, h := setUp(t, files{"dir/a": "1\n", "file": "1\n", "script": "1\n", "was-file": "1\n"})
	outside := t.TempDir()
	check(t, writeFiles(outside, files{"a": "private\n", "rules": "*\n"}))
	w := h.checkout().write(files{"dir": gittest.Deleted, "file": gittest.Deleted, "was-file": gittest.Deleted}).write(files{"was-file/b": "1\n"})
	for name, target := range (files{"dir": outside, "file": outside + "/a", ".gitignore": outside + "/rules", "loop": "loop"}) {
		check(t, os.Symlink(target, w.path(name)))
	}
	check(t, os.Chmod(w.path("script"), 0o755))
	saved := w.save()
	equal(t, "entries", h.modes(saved), []string{"120000 .gitignore", "120000 dir", "120000 file", "120000 loop", "100755 script", "100644 was-file/b"})
	lacks(t, string(saved.Diff), "private")
}

func TestNestedRepositoriesArePlainFilesAndNothingInThemRuns(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	clone := remote.Clone()
	gittest.Git(t, clone, "update-index", "--add", "--cacheinfo", "160000,"+remote.Rev("main")+",vendor/lib")
	gittest.Git(t, clone, "commit", "-m", "Add a submodule")
	gittest.Git(t, clone, "push", "--quiet")
	w := h.checkout()
	equal(t, "an untouched checkout", w.save(), Saved{})

	ran := filepath.Join(t.TempDir(), "ran")
	w.write(files{".gitattributes": "* filter=x diff=x\n", "unborn/file": "U\n", "nested/file": "N\n", "vendor/lib/file": "L\n"})
	for _, dir := range []string{".", "unborn", "nested", "vendor/lib"} {
		w.git("-C", dir, "init", "--quiet")
		if dir == "nested" {
			w.git("-C", dir, "commit", "--allow-empty", "-m", "Inner")
		}
		for _, key := range []string{"core.fsmonitor", "filter.x.clean", "diff.x.textconv"} {
			w.git("-C", dir, "config", key, "touch "+ran)
		}
	}
	equal(t, "entries", h.modes(w.save()), []string{"100644 .gitattributes", "100644 a", "100644 nested/file", "100644 unborn/file", "160000 vendor/lib"})
	if _, err := os.Stat(ran); err == nil {
		t.Error("a command of the worker's ran")
	}
}

func TestSpecialFilesAreLeftOut(t *testing.T) {
	_, h := setUp(t, files{"a": "1\n", "b": "1\n"})
	w := h.checkout().write(files{"b": gittest.Deleted, "dir/new": "N\n", ".GIT/config": "x"})
	for _, name := range []string{"b", "pipe", ".gitignore", ".gitattributes", "dir/.gitignore", "dir/.git"} {
		check(t, syscall.Mkfifo(w.path(name), 0o644))
	}
	equal(t, "files", w.save().Files, []string{"b", "dir/new"})
}

func TestOddNamesAndDepthsLoseNothingElse(t *testing.T) {
	_, h := setUp(t, files{"a": "1\n"})
	w := h.checkout().write(files{".gitignore/x": "", ".gitattributes/x": "", "git~1/x": "", "new": "N\n"})
	check(t, os.Symlink("a", w.path(".gitmodules")))
	root := testkit.Must(os.OpenRoot(w.dir))
	defer root.Close()
	deep := strings.Repeat(strings.Repeat("d", 250)+"/", 20)
	check(t, errors.Join(root.MkdirAll(deep, 0o755), root.WriteFile(deep+"x", nil, 0o644)))
	saved := w.save()
	equal(t, "files", saved.Files, []string{".gitattributes/x", ".gitignore/x", "new"})
	contains(t, saved.Refusal, `did not save, "dddd`)
}

// asNobody runs the test again as a user whom permissions bind, and reports whether it did.
func asNobody(t *testing.T) bool {
	t.Helper()
	if os.Geteuid() != 0 {
		return false
	}
	dir := testkit.Must(os.MkdirTemp("", "heddle-nobody-"))
	defer os.RemoveAll(dir)
	check(t, os.Chmod(dir, 0o777))
	program := filepath.Join(dir, "test")
	check(t, exec.Command("install", testkit.Must(os.Executable()), program).Run())
	cmd := exec.Command(program, "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+dir, "TMPDIR="+dir, "GOTMPDIR="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	return true
}

func TestWhatCannotBeReadIsNamedAndTheRestIsSaved(t *testing.T) {
	testkit.SkipIfShort(t, "it copies and runs the test program")
	if asNobody(t) {
		return
	}
	_, h := setUp(t, files{"tracked": "1\n", "dir/a": "1\n", "listed/a": "1\n"})
	w := h.checkout().write(files{"new": "N\n", "locked": "L\n"})
	for name, mode := range map[string]os.FileMode{"tracked": 0, "dir": 0, "listed": 0o400, "locked": 0} {
		check(t, os.Chmod(w.path(name), mode))
		defer os.Chmod(w.path(name), 0o700) //nolint:errcheck // The removal of the folder reports a failure.
	}
	saved := w.save()
	equal(t, "files", saved.Files, []string{"new"})
	equal(t, "the refusal", saved.Refusal, `could not read, and so did not save, "dir", "listed", "locked", "tracked"`)
}

func TestAFolderThatIsGoneIsNotADeletionOfEverything(t *testing.T) {
	_, h := setUp(t, files{"a": "1\n"})
	w, other := h.checkout(), h.checkout().write(files{"b": "B\n"})
	for name, replace := range map[string]func() error{
		"deleted": func() error { return nil },
		"emptied": func() error { return os.Mkdir(w.dir, 0o755) },
		"a link":  func() error { return os.Symlink(other.dir, w.dir) },
		"a FIFO":  func() error { return syscall.Mkfifo(w.dir, 0o644) },
	} {
		check(t, os.RemoveAll(w.dir))
		check(t, replace())
		equal(t, name, w.save(), Saved{Refusal: "nothing was saved, because the checkout's folder was deleted, emptied or replaced"})
	}
}

func TestOnlyTouchedFilesChangeWhateverTheAttributesSay(t *testing.T) {
	const pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
	_, h := setUp(t, files{
		".gitattributes": "*.txt text\n*.bat text eol=crlf\n*.psd filter=lfs -text\n*.c ident\n*.ps1 working-tree-encoding=UTF-16\n",
		"crlf.txt":       "committed\r\nunnormalised\r\n", "a.bat": "1\n2\n", "mixed.bat": "1\r\n2\n", "art.psd": pointer, "a.c": "$Id: old $\n", "a.ps1": "1\n",
	})
	w := h.checkout()
	equal(t, "checked out", w.read("a.bat")+w.read("art.psd"), "1\r\n2\r\n"+pointer)
	copied := t.TempDir()
	check(t, exec.Command("sh", "-c", `tar -cf - -C "$1" . | tar -xmf - -C "$2"`, "sh", w.dir, copied).Run())
	w.dir = copied
	equal(t, "after a copy", w.save(), Saved{})

	saved := w.write(files{"a.bat": "1\r\n3\r\n", "new.txt": "new\r\n", "a.ps1": "2\n"}).save()
	equal(t, "files", saved.Files, []string{"a.bat", "a.ps1", "new.txt"})
	equal(t, "stored", h.git("show", saved.Work.Commit+":a.bat", saved.Work.Commit+":new.txt"), "1\n3\nnew")
}

func TestAnEditThatKeepsSizeAndTimeIsSaved(t *testing.T) {
	_, h := setUp(t, files{"a": "1\n"})
	w := h.checkout()
	before := testkit.Must(os.Stat(w.path("a"))).ModTime()
	check(t, os.Chtimes(w.write(files{"a": "2\n"}).path("a"), before, before))
	equal(t, "files", w.save().Files, []string{"a"})
}

func TestAHugeFileIsRefusedWithoutBeingRead(t *testing.T) {
	_, h := setUp(t, files{"a": "1\n", ".gitignore": "ignored\n"})
	w := h.checkout().write(files{"ignored": "", "small": "S\n"})
	// Reading a terabyte would outlast the test.
	check(t, os.Truncate(w.path("ignored"), 1<<40))
	equal(t, "files", w.save().Files, []string{"small"})
	check(t, os.Truncate(w.path("a"), 1<<40))
	saved := w.save()
	contains(t, saved.Refusal, "the limit is 100 MiB", `The largest file is "a"`)
	equal(t, "work", saved.Work, nil)
}

func TestTooManyPathsAreRefused(t *testing.T) {
	_, h := setUp(t, files{"a": "1\n"})
	w := h.checkout().write(files{"node_modules/0": ""})
	for i := range maxPaths {
		check(t, os.Link(w.path("node_modules/0"), w.path(fmt.Sprint("node_modules/", i+1))))
	}
	saved := w.save()
	contains(t, saved.Refusal, `more than 20000 paths, with the most under "node_modules/"`)
	equal(t, "work", saved.Work, nil)
}

func TestAChangeMayBeExactlyAtTheLimits(t *testing.T) {
	sizes := map[string]int64{"data/a": maxBytes - 1, "data/b": 1}
	for i := range maxPaths - 2 {
		sizes[fmt.Sprint(i)] = 0
	}
	equal(t, "at the limits", overLimits(sizes), "")
	sizes["data/b"]++
	contains(t, overLimits(sizes), `"data/a"`, `"data/" holds 100.0 MiB`)
}

func TestWorkWithASecretStaysOnTheHost(t *testing.T) {
	const token, key = `tok"en-9f8e7d6c`, "-----BEGIN KEY-----\nMIIEvQIBADANBg\nkqhkiG9w0BAQEF\n-----END KEY-----\n"
	remote, h := setUp(t, files{"a": "1\n"})
	for name, c := range map[string]struct {
		content files
		link    string
		want    string
	}{
		"in a line":          {content: files{"a": "1\nTOKEN=" + token + "\n"}, want: `"a"`},
		"in JSON":            {content: files{"b": `{"t": "tok\"en-9f8e7d6c"}`}, want: `"b"`},
		"in a binary file":   {content: files{"b": "\x00\x01" + token + "\x00"}, want: `"b"`},
		"behind attributes":  {content: files{"b": token, ".gitattributes": "* binary -diff working-tree-encoding=IBM1047\n"}, want: `"b"`},
		"as a part of a key": {content: files{"b": "key: |\r\n  kqhkiG9w0BAQEF\r\n"}, want: `"b"`},
		"in a name":          {content: files{"dir/" + token + "/b": ""}, want: `"dir/***/b"`},
		"in a link":          {link: "/" + token, want: `"link"`},
	} {
		w := h.checkout().write(c.content)
		if c.link != "" {
			check(t, os.Symlink(c.link, w.path("link")))
		}
		saved := w.save(token, key)
		equal(t, name, saved, Saved{Refusal: saved.Refusal})
		contains(t, saved.Refusal, "secrets is in "+c.want+",", h.mirrorDir())
		lacks(t, saved.Refusal, "9f8e7d6c")
		kept := regexp.MustCompile(`[0-9a-f]{40}`).FindString(saved.Refusal)
		equal(t, "what is kept", h.git("cat-file", "-t", kept), "commit")
		contains(t, fmt.Sprint(h.Publish(t.Context(), remote.Dir, client.GitWork{Commit: kept, Ref: w.tree.SaveRef})), "no commit")
	}
	equal(t, "the remote's refs", remote.Refs(heddleRefs), nil)
}

func TestASecretThatTheRemoteHasAlreadyIsNoRefusal(t *testing.T) {
	const secret = "postgres"
	config := numbered(20, map[int]string{5: "password: " + secret})
	remote, h := setUp(t, files{"edited": config, "moved": config + "more\n", "postgres/a": "1\n"})
	remote.Git("branch", "heddle", "main")
	head := remote.Commit("main", "Theirs", files{"postgres.yaml": "user: " + secret + "\n"})
	w := h.resume(client.GitWork{Merges: head})
	w.write(files{"edited": strings.Replace(config, "line 6", "mine", 1), "moved": gittest.Deleted, "there": config + "more\nmine\n", "postgres/b": "2\n"})
	saved := w.save(secret)
	equal(t, "the refusal", saved.Refusal, "")
	contains(t, string(saved.Diff), " password: ***\n")
	contains(t, w.write(files{"edited": config + "again: " + secret}).save(secret).Refusal, `is in "edited",`)
}

func TestTheDiffShowsRenamesAndWhatAttributesWouldHide(t *testing.T) {
	_, h := setUp(t, files{"old": numbered(20, nil), ".gitattributes": "* -diff\n"})
	saved := h.checkout().write(files{"old": gittest.Deleted, "new": numbered(20, nil), "hidden": "in plain sight\n", "caf\xe9": ""}).save()
	equal(t, "files", saved.Files, []string{"caf\xe9", "hidden", "new", "old"})
	contains(t, string(saved.Diff), "rename from old\nrename to new\n", "+in plain sight\n")
}

func TestALongDiffIsCutAndSaysSo(t *testing.T) {
	_, h := setUp(t, files{"a": "1\n"})
	line := strings.Repeat("x", 1023) + "\n"
	diff := string(h.checkout().write(files{"a": strings.Repeat(line, 5<<10)}).save().Diff)
	if len(diff) > maxDiffBytes || len(diff) < maxDiffBytes-2*len(line) || !strings.HasSuffix(diff, line+"The diff is cut here, because it is larger than 4 MiB.\n") {
		t.Errorf("the diff has %d bytes, and ends in %q", len(diff), diff[len(diff)-100:])
	}
}
