package gitmirror

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"testing"
)

func TestAFilteredCopySavesAsTheWholeFolderDoes(t *testing.T) {
	_, h := setUp(t, files{".gitignore": "*.log\nbuild/\nout/*\n!out/keep\n", "tracked.log": "1\n", "build/tracked": "1\n"})
	w := h.checkout().write(files{
		"tracked.log": "2\n", "new.log": "x", "build/new": "x", "out/keep": "x", "out/drop/x": "x", ":!odd": "x",
		"src/-first": "x", "src/.gitignore": "!wanted.log\n", "src/wanted.log": "x", "src/build": "x", "venv/.gitignore": "*\n", "venv/lib/x": "x",
	})
	w.write(files{"out/forced/x": "x", "out/forced/not": "x"}).git("add", "--force", "out/forced/x")
	rules, copied := t.TempDir(), &worker{host: h, dir: t.TempDir(), tree: w.tree}
	for _, name := range []string{indexPath, ".gitignore", "src/.gitignore", "venv/.gitignore"} {
		check(t, writeFiles(rules, files{name: w.read(name)}))
	}
	filter, err := h.Filter(t.Context(), w.tree, rules)
	check(t, err)
	var skipped []string
	check(t, fs.WalkDir(os.DirFS(w.dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		keeps, err := filter.Keeps(name, entry.IsDir())
		check(t, err)
		switch {
		case !keeps:
			skipped = append(skipped, name)
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir():
			copied.write(files{name: w.read(name)})
		}
		return nil
	}))
	check(t, filter.Close())
	equal(t, "skipped", skipped, []string{
		".git/HEAD", ".git/config", ".git/info", ".git/objects", ".git/refs", "build/new", "new.log", "out/drop", "out/forced/not", "venv/lib",
	})
	equal(t, "saved", copied.save(), w.save())
}

func TestAFilterThatCannotAnswerFails(t *testing.T) {
	_, h := setUp(t, files{"a": "1\n"})
	ctx, cancel := context.WithCancel(t.Context())
	filter, err := h.Filter(ctx, h.checkout().tree, t.TempDir())
	cancel()
	check(t, err)
	defer filter.Close()
	for name, want := range map[string]error{"new": context.Canceled, "../outside": fs.ErrInvalid} {
		if _, err := filter.Keeps(name, false); !errors.Is(err, want) {
			t.Errorf("%s gave %v, want %v", name, err, want)
		}
	}
}
