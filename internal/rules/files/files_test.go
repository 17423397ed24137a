package files_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/internal/rules/files"
)

func file(path, content string) files.File {
	digest := files.DigestOf([]byte(content))
	return files.File{Path: path, Size: int64(len(content)), SHA256: digest, Parts: []files.Digest{digest}}
}

func TestAnIDIsFixedAndCoversEveryField(t *testing.T) {
	hello := file("hello.txt", "hello\n")
	const want = "3952f6fc92fc01afd751957a53022447b506e6f507df8fb3b9677fee08036e4c"
	if got := (files.Set{hello}).ID(); got != want {
		t.Fatalf("the id is %s, so stored sets would no longer be found", got)
	}
	for i, change := range []func(*files.File){
		func(f *files.File) { f.Path += "2" }, func(f *files.File) { f.Size++ }, func(f *files.File) { f.Executable = true },
		func(f *files.File) { f.SHA256 = files.DigestOf(nil) }, func(f *files.File) { f.Parts = []files.Digest{files.DigestOf(nil)} },
	} {
		other := hello
		change(&other)
		if (files.Set{other}).ID() == want {
			t.Errorf("change %d leaves the id as it was", i)
		}
	}
}

func TestOnlyPlainRelativePathsAreAccepted(t *testing.T) {
	for _, path := range []string{"a", "a b/é.txt", "..a/.b", "-rf", strings.Repeat("n", files.MaxNameBytes)} {
		if err := files.CheckPath(path); err != nil {
			t.Error(err)
		}
	}
	for _, path := range []string{
		"", ".", "..", "/etc/passwd", "a/../b", "a/./b", "a//b", "a/", `..\a`, "a\nb", "a\x00", "\x1b[2J", "\u009b", "\xff",
		strings.Repeat("n", files.MaxNameBytes+1), strings.Repeat("a/", files.MaxPathBytes/2) + "a",
	} {
		if files.CheckPath(path) == nil {
			t.Errorf("%q is accepted", path)
		}
	}
}

func TestEscapingMakesAnyNameAcceptableAndLeavesAGoodOneAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := "x" + strings.ReplaceAll(string(rapid.SliceOfN(rapid.Byte(), 0, 80).Draw(t, "name")), "/", "")
		escaped := files.EscapePath(name)
		if err := files.CheckPath(escaped); err != nil || (escaped == name) != (files.CheckPath(name) == nil) {
			t.Fatalf("%q becomes %q: %v", name, escaped, err)
		}
	})
}

func TestASetThatCannotBeWrittenOrContradictsItselfIsRefused(t *testing.T) {
	limits, x := files.Limits{Files: 3, Bytes: 10}, files.DigestOf([]byte("x"))
	if err := (files.Set{file("a-b", "1234"), file("a/b", "1234"), file("ab", "12")}).Check(limits); err != nil {
		t.Errorf("a set at its limits is refused: %v", err)
	}
	for cause, set := range map[string]files.Set{
		"given twice":       {file("a", "1"), file("a", "2")},
		"out of order":      {file("b", "1"), file("a", "2")},
		`under "a"`:         {file("a", "1"), file("a-b", "1"), file("a/b/c", "2")},
		`has ".."`:          {file("../a", "1")},
		"more than 3 files": {file("a", "1"), file("b", "1"), file("c", "1"), file("d", "1")},
		"more than 10 B":    {file("a", "1"), {Path: "b", Size: math.MaxInt64}},
		"negative":          {{Path: "a", Size: -1}},
		"has 0 parts":       {{Path: "a", Size: 1, SHA256: x}},
		"not the SHA-256":   {{Path: "a", Size: 1, SHA256: files.DigestOf(nil), Parts: []files.Digest{x}}},
		"lower-case":        {{Path: "a", Size: 1, SHA256: x, Parts: []files.Digest{x[:30] + "/" + x[31:]}}},
	} {
		if err := set.Check(limits); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}

func TestLongPathsAreLimitedTogether(t *testing.T) {
	var set files.Set
	for i := range 5000 {
		set = append(set, file(fmt.Sprintf("%s%05d", strings.Repeat("folder/", 140), i), "x"))
	}
	if err := set.Check(files.OutputLimits); err == nil || !strings.Contains(err.Error(), "4 MiB in all") {
		t.Errorf("got %v", err)
	}
}

func TestAManifestIsNotDecodedPastTheLimit(t *testing.T) {
	var m files.Manifest
	if err := json.Unmarshal([]byte(`{"files": [`+strings.Repeat("{},", 3*files.MaxFiles)+`{}]}`), &m); err != nil || len(m.Files) != files.MaxFiles+1 {
		t.Errorf("it has %d files: %v", len(m.Files), err)
	}
}

func TestAReaderThatStopsAtTheSizeStillSeesAMismatch(t *testing.T) {
	for content, want := range map[string]error{"hello": nil, "hello and more": nil, "jello": files.ErrMismatch, "hell": io.ErrUnexpectedEOF} {
		if _, err := io.ReadFull(files.Verify(strings.NewReader(content), files.DigestOf([]byte("hello")), 5), make([]byte, 5)); !errors.Is(err, want) {
			t.Errorf("%q gives %v", content, err)
		}
	}
}
