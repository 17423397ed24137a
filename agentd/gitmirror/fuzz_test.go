package gitmirror

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func FuzzWhatIsReadFromGitsOutputIsInIt(f *testing.F) {
	f.Add(":100644 100755 a1 b2 M\x00:odd\x00:100644 100644 a1 b2 R090\x00old\x00new\x00c3\x00")
	f.Add("1\x00dir\x00CONFLICT (directory rename split)\x00a text\x002\x00a\x00b\x00Auto-merging\x00a text\x00")
	f.Add("a1 blob 2\nx\n\nb2 missing\nc3 blob 0\n")
	f.Add(":\x00a\x00")
	f.Add("-3\x00")
	f.Add("a1 blob -1\n")
	f.Fuzz(func(t *testing.T, out string) {
		records := splitZ(out)
		differences, _ := parseDifferences(records)
		paths := conflictPaths(records)
		for _, d := range differences {
			paths = append(paths, d.path, d.oldPath)
		}
		for _, name := range paths {
			if name != "." && !slices.Contains(records, name) {
				t.Errorf("the path %q is no record", name)
			}
		}
		objects, _ := parseObjects(out, []string{"a1", "b2", "c3"}, true)
		for _, o := range objects {
			if int64(len(o.content)) != o.size || !strings.Contains(out, o.content) {
				t.Errorf("read %+v", o)
			}
		}
	})
}

func FuzzCleanedStderrIsShortTextWithNoLogin(f *testing.F) {
	f.Add("fatal: unable to access '", "': 403\n")
	f.Add(strings.Repeat("é\r", 2000), "\x1b[0m\xff")
	f.Fuzz(func(t *testing.T, before, after string) {
		const password = "s3cr3t"
		if strings.Contains(before+after, password[:3]) {
			t.Skip()
		}
		text := cleanStderr(before + " https://me:" + password + "@example.com/a.git?token=" + password + after)
		isControl := func(c rune) bool { return c != '\n' && unicode.IsControl(c) }
		if strings.Contains(text, password) || len(text) > 2100 || !utf8.ValidString(text) || strings.ContainsFunc(text, isControl) {
			t.Errorf("got %q", text)
		}
	})
}

func FuzzAnyIndexOfAWorkersNamesOnlyPathsInItsCheckout(f *testing.F) {
	remote := gittest.Empty(f)
	remote.Commit("main", "Start", files{"a": "1\n", "up/to/b": "2\n"})
	index := testkit.Must(os.ReadFile(filepath.Join(remote.Clone(), indexPath)))
	f.Add(index)
	f.Add(bytes.Replace(index, []byte("up/to/b"), []byte("../../b"), 1))
	f.Add(bytes.Replace(index, []byte("up/to/b"), []byte("/p/to/b"), 1))
	f.Fuzz(func(t *testing.T, index []byte) {
		dir := t.TempDir()
		check(t, writeFiles(dir, files{indexPath: string(index)}))
		root := testkit.Must(os.OpenRoot(dir))
		defer root.Close()
		found, err := git{gitDir: remote.Dir}.readStaged(t.Context(), root, dir)
		check(t, err)
		for name := range found.files {
			if !filepath.IsLocal(name) {
				t.Errorf("it names %q", name)
			}
		}
	})
}

func FuzzEachAliasOfAFileLeadsToIt(f *testing.F) {
	f.Add("d/f", "../a", "..", ".")
	f.Add("d", "../../x", "b", "d/c/a/")
	f.Fuzz(func(t *testing.T, a, b, c, e string) {
		targets := files{"a": a, "d/b": b, "d/c": c, "e": e}
		for _, alias := range newLinks(targets).aliases([]string{"d/f"}) {
			targets["start"] = alias
			if end, passed := follow(targets, "start"); end != "d/f" && len(passed) <= maxLinkHops {
				t.Errorf("%q leads to %q", alias, end)
			}
		}
	})
}
