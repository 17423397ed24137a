package cli

import (
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/testkit"
)

const repository = "../../.."

var rewrite = flag.Bool("rewrite", false, "write docs/cli.md from the commands")

func TestTheReferenceDescribesTheCommandsAsTheyAre(t *testing.T) {
	root := newRoot("heddle", console.New(nil, io.Discard, io.Discard))
	var page strings.Builder
	fmt.Fprintf(&page, "# The heddle command\n\n<!-- Written by: go test ./internal/programs/cli -run Reference -rewrite -->\n\n%s\n\nEvery command takes:\n\n```\n%s```\n",
		root.Long, root.PersistentFlags().FlagUsages())
	for _, group := range root.Groups() {
		fmt.Fprintf(&page, "\n## %s\n", group.Title)
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				describe(&page, cmd)
			}
		}
	}
	path := filepath.Join(repository, "docs", "cli.md")
	if *rewrite {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(testkit.Must(os.ReadFile(path))), page.String()); diff != "" {
		t.Errorf("docs/cli.md is out of date; run this test with -rewrite:\n%s", diff)
	}
}

func describe(page io.Writer, cmd *cobra.Command) {
	if cmd.Hidden {
		return
	}
	fmt.Fprintf(page, "\n**`%s`**: %s.\n", strings.TrimSuffix(cmd.UseLine(), " [flags]"), cmd.Short)
	if flags := cmd.NonInheritedFlags().FlagUsages(); flags != "" {
		fmt.Fprintf(page, "\n```\n%s```\n", flags)
	}
	for _, child := range cmd.Commands() {
		describe(page, child)
	}
}

func TestTheManualAndTheCodeNameTheSameVariables(t *testing.T) {
	variable := regexp.MustCompile(`HEDDLE_PARAM_|HEDDLE_[A-Z_]+[A-Z]`) // Users name the rest of the former.
	inCode, inManual := map[string]bool{}, map[string]bool{}
	if err := filepath.WalkDir(repository, func(path string, _ fs.DirEntry, err error) error {
		names := inCode
		switch {
		case filepath.Ext(path) == ".md":
			names = inManual
		case filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go"):
			return err
		}
		for _, name := range variable.FindAllString(string(testkit.Must(os.ReadFile(path))), -1) {
			names[name] = true
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(inCode, inManual); diff != "" {
		t.Errorf("(-only in the code +only in the manual):\n%s", diff)
	}
}
