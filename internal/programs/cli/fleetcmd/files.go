package fleetcmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/download"
	"github.com/heddle-run/heddle/internal/clients/filetext"
	"github.com/heddle-run/heddle/internal/clients/sweeptext"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

// maxFileWarnings limits the warnings about a run's or a matrix's folders, of which there may be thousands.
const maxFileWarnings = 25

func (c commands) files() *cobra.Command {
	var dir string
	var attempt int
	var force bool
	cmd := &cobra.Command{
		Use:   "files PEER|BEAD",
		Short: "List or download the files that a bead or a peer left",
		Long: `List the files that a worker left in HEDDLE_OUTPUT_DIR or, with -o, download
them. A number names a peer, and anything else a bead.

A closed bead's files are those of the attempt that closed it, and any other
bead's are those of its last attempt. A matrix has a folder for each closed
child.

A download verifies each file, and skips those that are there already. If the
folder has a different file of the same name, nothing is written without
--force.`,
		Example: "  heddle files train\n  heddle files train -o results\n  heddle files fetch --attempt 2",
		Args:    console.IDArgs(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("output") && dir == "" || force && dir == "" {
				return errors.New("name the folder to download into, as in -o results")
			}
			return c.reading(func(ctx context.Context, api *client.Client, args []string) error {
				folders, err := c.findFolders(ctx, api, args[0], attempt)
				if err != nil {
					return err
				}
				return c.listOrDownload(ctx, api, folders, dir, force)
			})(cmd, args)
		},
	}
	cmd.Flags().StringVarP(&dir, "output", "o", "", "download them into this `folder`")
	attemptFlag(cmd, &attempt)
	cmd.Flags().BoolVarP(&force, "force", "f", false, "replace local files that differ")
	return cmd
}

// findFolders returns the folders of a peer or a bead. It warns if a bead's are stale, or are not its final ones.
func (c commands) findFolders(ctx context.Context, api *client.Client, id string, attempt int) ([]client.FileFolder, error) {
	if peer.ParseID(id) != 0 && attempt == 0 {
		reply, err := api.ListPeerFilesWithResponse(ctx, id, &client.ListPeerFilesParams{Limit: new(1)})
		if err != nil {
			return nil, err
		}
		return []client.FileFolder{reply.JSON200.Folder}, nil
	}
	project, err := c.projectOfBead(ctx, id)
	if err != nil {
		return nil, err
	}
	b, err := project.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	params := client.ListBeadFilesParams{Limit: new(client.MaxLimit)}
	if attempt > 0 {
		params.Attempt = &attempt
	}
	folders, err := client.Collect(api.BeadFiles(ctx, project.Name, b.ID, params), 0)
	if err != nil || attempt > 0 {
		return folders, err
	}
	if caveat := filetext.Caveat(b, folders); caveat != "" {
		c.Warnf("%s", caveat)
	}
	if len(folders) == 0 {
		return folders, c.hintAtOtherAttempt(ctx, api, project.Name, b.ID)
	}
	return folders, c.warnIfStale(ctx, api, project.Name, b)
}

// warnIfStale says if the bead is stale or, for a matrix, any of its children.
func (c commands) warnIfStale(ctx context.Context, api *client.Client, project string, b client.Bead) error {
	reply, err := api.GetStaleWithResponse(ctx, project, &client.GetStaleParams{Bead: &b.ID})
	if err != nil {
		return err
	}
	stale := *reply.JSON200
	if !b.IsMatrix { // Its children's files are not its own.
		stale.Beads = slices.DeleteFunc(stale.Beads, func(note client.BeadNote) bool { return note.ID != b.ID })
	}
	causes, _ := sweeptext.Causes(stale)
	for _, cause := range causes {
		c.Warnf("the files of %s are stale: %s", cause.Beads(), cause.Change)
	}
	if len(causes) > 0 {
		c.Hintf("To run again: %s", sweeptext.RerunCommand(stale))
	}
	return nil
}

// hintAtOtherAttempt names the last attempt that left files, for a bead that has none of its own, as after a failure and a close by hand.
func (c commands) hintAtOtherAttempt(ctx context.Context, api *client.Client, project, bead string) error {
	peers, err := client.Collect(api.Peers(ctx, client.ListPeersParams{Project: &project, Bead: &bead, Limit: new(client.MaxLimit)}), 0)
	for _, p := range slices.Backward(peers) {
		if p.Files != nil && !tracker.JudgesChange(p.Kind) {
			c.Hintf("The bead has no files of its own, but attempt %d left some: `heddle files %s` lists them.", p.Attempt, p.ID)
			break
		}
	}
	return err
}

// exportFiles downloads what a run's peers left.
func (c commands) exportFiles(ctx context.Context, api *client.Client, run, dir string, force bool) error {
	if dir == "" {
		return errors.New("name the folder to download into, as in --files results")
	}
	// The run is read first, so that a peer which ends in between is warned of, and not silently missed.
	reply, err := api.GetRunWithResponse(ctx, run)
	if err != nil {
		return err
	}
	folders, err := client.Collect(api.RunFiles(ctx, run, client.ListRunFilesParams{Limit: new(client.MaxLimit)}), 0)
	if err != nil {
		return err
	}
	list, err := download.List(ctx, api, folders)
	if err != nil {
		return err
	}
	c.warnOfFolders(folders)
	c.warnOfUnstored(reply.JSON200, folders)
	done, err := saveFiles(ctx, api, list, dir, force)
	if err != nil {
		return err
	}
	c.Hintf("%s", done) // Standard output has the export itself.
	return refuseDeleted(folders)
}

// warnOfUnstored counts the run's peers that may have files which are still on their hosts.
func (c commands) warnOfUnstored(run *client.Run, folders []client.FileFolder) {
	var unended, lost int
	for _, group := range run.Groups {
		unended += group.Reserved
		for _, peers := range group.Outcomes {
			unended -= peers
		}
		lost += group.Outcomes[string(client.OutcomeLost)]
	}
	for _, f := range folders {
		if f.Outcome == client.OutcomeLost { // Its agent came back.
			lost--
		}
	}
	if unended > 0 {
		c.Warnf("this lacks the files of %s yet to end, since they are stored only then: export again later, or after `heddle runs stop %s --wait`",
			console.Count(unended, "peer"), run.ID)
	}
	if lost > 0 {
		c.Warnf("this has no files of %s; any that were left on a silent host are stored if its agent comes back", console.Count(lost, "lost peer"))
	}
}

// listOrDownload lists the folders' files or, given a folder, downloads them.
func (c commands) listOrDownload(ctx context.Context, api *client.Client, folders []client.FileFolder, dir string, force bool) error {
	list, err := download.List(ctx, api, folders)
	if err != nil {
		return err
	}
	c.warnOfFolders(folders)
	deleted := refuseDeleted(folders)
	switch {
	case len(list) == 0 && deleted != nil:
		return deleted
	case dir == "":
		err = listing[download.File]{
			none:   "No files.",
			header: []string{"SIZE", "SHA-256", "PATH"},
			row: func(f download.File) []any {
				return []any{files.Size(f.Size), fmt.Sprintf("%.12s", f.Sha256), f.Path}
			},
		}.print(c, list)
		return errors.Join(err, deleted)
	}
	done, err := saveFiles(ctx, api, list, dir, force)
	if err != nil {
		return err
	}
	return errors.Join(c.Result(list, func() { c.Confirmf("%s", done) }), deleted)
}

// saveFiles downloads the files, and says in words what it did.
func saveFiles(ctx context.Context, api *client.Client, list []download.File, dir string, force bool) (done string, _ error) {
	present, err := download.Save(ctx, api, list, dir, force)
	if errors.Is(err, download.ErrDiffers) {
		return "", fmt.Errorf("%w: name another folder, or add --force to replace what differs", err)
	}
	total := files.Summary{Count: len(list)}
	for _, f := range list {
		total.Bytes += f.Size
	}
	switch {
	case len(list) == 0:
		return "There are no files to download", err
	case present == len(list):
		return fmt.Sprintf("Nothing to download: %s has all %s already", dir, total), err
	case present > 0:
		return fmt.Sprintf("Downloaded to %s: %s, with %d there already", dir, total, present), err
	}
	return fmt.Sprintf("Downloaded to %s: %s", dir, total), err
}

func (c commands) warnOfFolders(folders []client.FileFolder) {
	var warnings []string
	for _, f := range folders {
		if f.NotKept {
			warnings = append(warnings, filetext.Whose(f)+": "+filetext.NotKept)
		}
		for _, note := range f.Notes {
			warnings = append(warnings, filetext.Whose(f)+": "+note)
		}
	}
	for _, warning := range warnings[:min(len(warnings), maxFileWarnings)] {
		c.Warnf("%s", warning)
	}
	if rest := len(warnings) - maxFileWarnings; rest > 0 {
		c.Notef("And %s; `heddle files PEER` gives those of one peer.\n", console.Count(rest, "more warning"))
	}
}

// refuseDeleted keeps a download that lacks some folders from passing for a whole one.
func refuseDeleted(folders []client.FileFolder) error {
	deleted := slices.DeleteFunc(slices.Clone(folders), func(f client.FileFolder) bool { return f.DeletedAt.IsZero() })
	switch len(deleted) {
	case 0:
		return nil
	case 1:
		return fmt.Errorf("%s: %s", filetext.Whose(deleted[0]), filetext.Deleted(deleted[0]))
	}
	return fmt.Errorf("%s: %s; the same goes for %s", filetext.Whose(deleted[0]), filetext.Deleted(deleted[0]), console.Count(len(deleted)-1, "more folder"))
}
