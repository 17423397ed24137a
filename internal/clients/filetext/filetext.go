// Package filetext words what became of peers' files, so that the CLI and the dashboard say the same. It calls nothing.
package filetext

import (
	"fmt"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/rules/inbox"
)

// NotKept is said of a peer whose agentd keeps no files.
const NotKept = "no files were kept, since its agentd is an older one"

// Summary gives the number and the size of some files, or "" for none.
func Summary(s *client.FileSetSummary) string {
	if s == nil {
		return ""
	}
	return files.Summary{Count: s.Count, Bytes: s.Bytes}.String()
}

// OfPeer says in a few words what a peer left, or gives "".
func OfPeer(p client.Peer) string {
	if p.FilesNotKept {
		return "files not kept (older agentd)"
	}
	return Summary(p.Files)
}

// OfFolders says in a few words what the folders hold together, or gives "".
func OfFolders(folders []client.FileFolder) string {
	var total files.Summary
	var notKept, deleted, noted int
	for _, f := range folders {
		switch {
		case f.Files != nil:
			total.Count, total.Bytes = total.Count+f.Files.Count, total.Bytes+f.Files.Bytes
		case f.NotKept:
			notKept++
		case !f.DeletedAt.IsZero():
			deleted++
		}
		noted += len(f.Notes)
	}
	var parts []string
	add := func(count int, words string) {
		if count > 0 && count < len(folders) {
			words = "some " + words
		}
		if count > 0 {
			parts = append(parts, words)
		}
	}
	if total.Count > 0 {
		parts = append(parts, total.String())
	}
	add(notKept, "not kept (older agentd)")
	add(deleted, "deleted by retention")
	if noted > 0 {
		parts = append(parts, "with notes")
	}
	return strings.Join(parts, ", ")
}

// Whose names the peer that left a folder.
func Whose(f client.FileFolder) string {
	if f.BeadID == "" {
		return "peer " + f.PeerID
	}
	return fmt.Sprintf("attempt %d at %s", f.Attempt, f.BeadID)
}

// Deleted says that retention has deleted a folder's files, and how to get them again.
func Deleted(f client.FileFolder) string {
	const deleted = "retention has deleted its files"
	if f.BeadID == "" || f.Outcome != client.OutcomeSucceeded {
		return deleted
	}
	return deleted + ", and `" + inbox.Command("rerun", f.BeadID) + "` makes them again"
}

// Caveat says why a bead's folders are not its finished result, or gives "".
func Caveat(b client.Bead, folders []client.FileFolder) string {
	switch {
	case b.Status == "closed" || len(folders) == 0:
		return ""
	case b.IsMatrix:
		return b.ID + " is not closed, so these are the files of only those of its children that are"
	}
	return fmt.Sprintf("%s is not closed, so these are the files of its last attempt, number %d (%s)", b.ID, folders[0].Attempt, folders[0].Outcome)
}
