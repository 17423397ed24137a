package filecmd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/heddle-run/heddle/internal/clients/gitrepo"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

const howToExport = `%s %s, and %s has no beads, so the project would start empty
  To bring them:   with the real bd, run ` + "`bd export --include-memories -o %[3]s`" + `, then %[4]s
                   (before 1.0.4, bd exports memories without that flag)
  To go without:   %[5]s`

func unimportedBeadsError(where, is, issues string) error {
	return fmt.Errorf(howToExport, where, is, issues, "init again", "add --empty")
}

// RefuseEmptyRun is called for a run that would have no beads. It fails if bd may be keeping some in the folder.
func RefuseEmptyRun(dir string) error {
	folder := projectfile.ReadBdFolder(dir)
	tracker, found := folder.Tracker()
	if !found {
		return nil
	}
	if issues, err := projectfile.ReadIssues(folder.IssuesPath()); err != nil || issues.HasBeads() {
		return err
	}
	return fmt.Errorf(howToExport, projectfile.Display(tracker.Path), tracker.Is, projectfile.Display(folder.IssuesPath()),
		"run again", "run `heddle init --empty`, and file beads with `heddle create`")
}

// refuseBelowTracker is called for a new project with no beads. bd would have used a tracker in a folder above.
func refuseBelowTracker(folder *projectfile.BdFolder) error {
	dir, tracker, found := folder.TrackerAbove()
	if !found {
		return nil
	}
	return fmt.Errorf(`%s %s, and a project in this subfolder would start empty
  To bring its beads:       run init in %s
  For a project without:    add --empty`, projectfile.Display(tracker.Path), tracker.Is, dir)
}

// refuseToLeaveBeadsBehind is called for a project that would start with no beads.
// remote is bd's --remote, from which it would clone a Dolt database.
func refuseToLeaveBeadsBehind(ctx context.Context, folder *projectfile.BdFolder, remote string) error {
	issues := projectfile.Display(folder.IssuesPath())
	if tracker, found := folder.Tracker(); found {
		return unimportedBeadsError(projectfile.Display(tracker.Path), tracker.Is, issues)
	}
	if remote == "" {
		return nil
	}
	switch hasBeads, err := gitrepo.RemoteHasRef(ctx, strings.TrimPrefix(remote, "git+"), "refs/dolt/data"); {
	case err != nil:
		// koryph tries again without --remote when the message has the word "clone".
		return errors.Join(errors.New("--remote may hold a Dolt database, which Heddle cannot clone: export its beads with the real bd, or leave the flag out"), err)
	case hasBeads:
		return unimportedBeadsError("--remote", "holds a Dolt database of bd's", issues)
	}
	return nil
}

const migrationWarning = `%s %s. %s is only an export of it, and may be stale.
To move over, so that there are never two trackers:
  1. Stop everyone who uses bd here. With the real bd, run: bd export --include-memories -o %[3]s
  2. Take that in: heddle sync
  3. Remove bd's git hooks (bd hooks uninstall), and move %[4]s out of the repository.
  4. Run heddle init again, and put Heddle first on PATH as bd: ln -s "$(command -v heddle)" ~/.local/bin/bd`

// warnOfOtherBeads names what may hold beads that init did not take in.
func warnOfOtherBeads(con *console.Console, folder *projectfile.BdFolder) {
	issues := projectfile.Display(folder.IssuesPath())
	if database, found := folder.Database(); found {
		path := projectfile.Display(database.Path)
		con.Warnf(migrationWarning, path, database.Is, issues, path)
	}
	for _, other := range folder.OtherFiles() {
		con.Warnf("only %s is read; if %s holds beads too, take them in with `heddle import %[2]s`", issues, projectfile.Display(other))
	}
}
