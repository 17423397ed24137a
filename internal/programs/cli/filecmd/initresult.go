package filecmd

import (
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

// initResult reports what init did.
type initResult struct {
	Project        string               `json:"project"`
	Prefix         string               `json:"prefix"`
	CreatedProject bool                 `json:"createdProject"`
	CreatedFile    bool                 `json:"createdFile"`
	MergeRule      bool                 `json:"createdMergeRule"`
	IssuesFile     string               `json:"issuesFile"`
	Written        []string             `json:"written"`
	Stealth        bool                 `json:"stealth,omitempty"`
	Import         *client.ImportResult `json:"import,omitempty"`
	// Proposal is what a new heddle.yaml has for a folder in a git repository. It is in comments, unless the Coder is ready.
	Proposal *projectfile.Proposal `json:"proposedRepository,omitempty"`
	Coder    *coderSetup           `json:"coder,omitempty"`

	// byHand is the image that the user must add to a heddle.yaml that init does not change, or nil.
	byHand   *coderSetup
	unhidden bool
	// firstReady is the first bead that a worker would get, or "".
	firstReady string
	shared     console.Safe // It says how the folder could have a project of its own, or is "".
}

func (done initResult) print(con *console.Console) {
	if done.CreatedProject {
		con.Confirmf("Created project %s; new beads' ids start with %s-", done.Project, done.Prefix)
	} else {
		con.Confirmf("Joined project %s, which exists; its settings are as they were", done.Project)
		if !con.Quiet {
			con.Printf("%s", done.shared)
		}
	}
	if done.Import != nil {
		printImport(con, "Imported", done.IssuesFile, *done.Import)
	}
	if len(done.Written) > 0 {
		con.Confirmf("Wrote %s", strings.Join(done.Written, ", "))
	}
	if len(done.Written) > 0 && !done.Stealth && !con.Quiet {
		con.Printf("  Commit what is new, so that other clones share the beads and git can merge them.\n")
	}
	if done.Stealth {
		con.Confirmf("Stealth mode: %s and %s stay out of git, so the beads reach no other clone", projectfile.BeadsDir, projectfile.Name)
	}
	if done.unhidden {
		con.Confirmf("Told git to notice changes to %s again", done.IssuesFile)
	}
	if !con.Quiet {
		done.printNext(con)
	}
}

func (done initResult) printNext(con *console.Console) {
	if done.byHand != nil {
		done.byHand.printImageSteps(con)
		return
	}
	if done.Coder == nil || !done.Coder.Ready {
		con.Printf("\nNext: `heddle ready` lists work, `heddle create` files it, and `heddle apply` stores what %s plans.\n", projectfile.Name)
	}
	switch {
	case done.Coder != nil:
		done.Coder.printNext(con, done.Proposal, done.firstReady)
	case done.Proposal != nil:
		con.Printf("To have workers' changes tested and landed on a branch of %s, uncomment repository and workers there.\n", describeRemote(done.Proposal))
	}
}

func describeRemote(p *projectfile.Proposal) string {
	if strings.Trim(p.URL, "./") == "" {
		return "this repository"
	}
	return p.URL
}
