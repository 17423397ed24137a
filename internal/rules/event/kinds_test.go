package event_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/internal/rules/event"
)

func compareKinds(t *testing.T, where string, found map[event.Kind]bool) {
	t.Helper()
	for _, kind := range event.Kinds() {
		if !found[kind] {
			t.Errorf("%s is a kind, but is not in %s", kind, where)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(found)) {
		if kind.Check() != nil {
			t.Errorf("%s is in %s, but is not a kind", kind, where)
		}
	}
}

func TestTheKindsAreThoseThatTheAPILists(t *testing.T) {
	t.Parallel()
	_, schema, _ := strings.Cut(string(heddle.OpenAPI), "\n    Event:\n")
	list, _, _ := strings.Cut(schema, "More may come")
	found, noun := map[event.Kind]bool{}, ""
	for _, match := range regexp.MustCompile("`([a-z]*)(\\.[a-z-]+)`").FindAllStringSubmatch(list, -1) {
		if match[1] != "" {
			noun = match[1]
		}
		found[event.Kind(noun+match[2])] = true
	}
	compareKinds(t, "openapi.yaml", found)
	if !slices.IsSorted(event.Kinds()) {
		t.Error("the kinds are not in order")
	}
}

// Any string of the form noun.verb in the rules or the server is taken for a kind, unless it is the name of a file.
func TestTheKindsAreThoseThatTheCodeWrites(t *testing.T) {
	t.Parallel()
	looksLikeKind, isFile := regexp.MustCompile(`^"[a-z]+\.[a-z-]+"$`), regexp.MustCompile(`\.(yaml|yml|jsonl?|md|toml|tmpl|txt|sh|lock|mod|sum|go)"$`)
	constants := map[string]event.Kind{"InboxAdded": event.InboxAdded, "ProjectFinished": event.ProjectFinished}
	found := map[event.Kind]bool{}
	visit := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || filepath.Base(filepath.Dir(path)) == "event" {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if name, ok := node.(*ast.SelectorExpr); ok && constants[name.Sel.Name] != "" {
				found[constants[name.Sel.Name]] = true
			}
			// The coders' own events have such names too.
			if text, ok := node.(*ast.BasicLit); ok && file.Name.Name != "coder" && looksLikeKind.MatchString(text.Value) && !isFile.MatchString(text.Value) {
				found[event.Kind(strings.Trim(text.Value, `"`))] = true
			}
		}
		return nil
	}
	for _, root := range []string{"../../rules", "../../server"} {
		if err := filepath.WalkDir(root, visit); err != nil {
			t.Fatal(err)
		}
	}
	compareKinds(t, "the code", found)
}

func TestAnUnknownKindIsRefusedWithWhatWasMeant(t *testing.T) {
	t.Parallel()
	for typed, want := range map[string]string{
		"change.landd":           "did you mean change.landed?",
		"Inbox_Added":            "did you mean inbox.added?",
		"run":                    "did you mean run.ended or run.started or run.stopped?",
		"run.*":                  "did you mean run.ended or run.started or run.stopped?",
		"bead.nope":              "the nearest are bead.",
		"landed":                 "did you mean change.landed?",
		"run.ended,":             `there is no kind of event ""`,
		strings.Repeat("x", 1e6): "openapi.yaml lists them all",
	} {
		if _, err := event.ParseKinds([]string{typed}); err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 220 {
			t.Errorf("%.20q: got %.400v, want %q", typed, err, want)
		}
	}
}

func TestKindsMayBeRepeatedOrJoinedByCommas(t *testing.T) {
	t.Parallel()
	got, err := event.ParseKinds([]string{"run.ended, inbox.added", "run.ended"})
	if want := []event.Kind{"inbox.added", "run.ended"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}
