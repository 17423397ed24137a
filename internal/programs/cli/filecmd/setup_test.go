package filecmd

import (
	"io"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/coder"
)

func TestInitAsksAgainAfterAnAnswerThatItCannotUse(t *testing.T) {
	var options setupOptions
	var asked strings.Builder
	con := console.New(strings.NewReader("clod\ncodex\nmake test\nperhaps\nY\n"), io.Discard, &asked)
	if err := options.askAbout(t.Context(), con, []coder.Name{"claude"}, &projectfile.Proposal{}); err != nil {
		t.Fatal(err)
	}
	if want := (setupOptions{coder: "codex", gate: "make test", dockerfile: true}); options != want {
		t.Errorf("the answers gave %+v, want %+v", options, want)
	}
	for _, question := range []string{"Which coder", "Write a Dockerfile"} {
		if strings.Count(asked.String(), question) != 2 {
			t.Errorf("%q was not asked twice in:\n%s", question, &asked)
		}
	}
}

func TestInitStopsAskingWhenItsInputEnds(t *testing.T) {
	var options setupOptions
	con := console.New(strings.NewReader("\n\nperhaps\n"), io.Discard, io.Discard)
	if err := options.askAbout(t.Context(), con, []coder.Name{"claude"}, &projectfile.Proposal{}); err == nil {
		t.Errorf("two answers of three gave %+v", options)
	}
}
