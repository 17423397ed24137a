package binding

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/rules/identity"
)

// refusal is the error for a project that belongs to another folder. It lists the user's options.
type refusal struct {
	project string
	bound   identity.Folder
	here    *localFolder
	verdict identity.Verdict
}

func (r *refusal) Error() string {
	here, there := "this folder", "here"
	if path := projectfile.Display(r.here.facts.Path); path != "." {
		here, there = oneLine(path), "in "+oneLine(path)
	}
	var relation string
	switch {
	case r.verdict == identity.OtherRepository && identity.SamePlace(r.bound, r.here.facts.Folder):
		relation = "now holds another repository, with no commit or remote of the one that was there"
	case r.verdict == identity.OtherRepository && r.bound.Subfolder == identity.Outside:
		relation = "is in a repository that is unrelated to the first one that used the project"
	case r.verdict == identity.OtherRepository:
		relation = "is in an unrelated repository"
	case r.verdict == identity.OtherSubfolder:
		relation = "is another part of that repository"
	case r.here.unreadable != nil:
		relation = "is in a repository that cannot be read: " + oneLine(r.here.unreadable.Error())
	case r.here.repo != nil && r.here.repo.Shallow:
		relation = "is in a shallow clone that has none of its remotes"
	default:
		relation = "has only its name in common with it"
	}
	own, share := "put another name: in its heddle.yaml, or pass --project NAME", "put name: "+r.project+" in its heddle.yaml, or pass --project "+r.project
	if _, err := os.Stat(filepath.Join(r.here.facts.Path, projectfile.Name)); err != nil {
		own, share = "run `heddle init --project NAME` "+there, "run `heddle init --project "+r.project+"` "+there
	}
	lines := []string{
		fmt.Sprintf("project %s belongs to %s, and %s %s", r.project, oneLine(Describe(client.Folder(r.bound))), here, relation),
		"  For a project of its own: " + own,
	}
	if r.verdict != identity.OtherRepository {
		lines = append(lines, "  To share that one:        "+share)
	}
	lines = append(lines, fmt.Sprintf("  If the project has moved: run `heddle projects adopt %s` %s", r.project, there))
	return strings.Join(lines, "\n")
}

// oneLine keeps a path from adding lines of its own to the message.
func oneLine(text string) string {
	if strings.ContainsAny(text, "\r\n") {
		return strconv.Quote(text)
	}
	return text
}
