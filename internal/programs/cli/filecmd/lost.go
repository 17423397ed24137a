package filecmd

import (
	"context"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/landing"
)

// Unlanded is the work of a project's workers that has not reached its branch, with a note for each bead.
type Unlanded []client.BeadNote

// ReadUnlanded finds the changes on their way, and the saved work that a next attempt would start from.
func ReadUnlanded(ctx context.Context, api *client.Client, project string) (Unlanded, error) {
	latest := map[string]client.Change{}
	for change, err := range api.Changes(ctx, project, client.ListChangesParams{Limit: new(client.MaxLimit)}) {
		if err != nil {
			return nil, err
		}
		latest[change.BeadID] = change
		if landing.State(change.State) == landing.Landed || change.PeerID == "" { // A merge of HEAD has no worker's work.
			delete(latest, change.BeadID)
		}
	}
	if len(latest) == 0 {
		return nil, nil
	}
	var work Unlanded
	for b, err := range api.Beads(ctx, project, client.ListBeadsParams{Live: new(true), Limit: new(client.MaxLimit)}) {
		if err != nil {
			return nil, err
		}
		change, found := latest[b.ID]
		if !found {
			continue
		}
		note := client.BeadNote{ID: b.ID, Title: b.Title, Reason: "its saved work, change " + change.ID}
		if landing.State(change.State).Active() {
			note.Reason = "its change " + change.ID + ", " + change.State
		}
		work = append(work, note)
	}
	return work, nil
}

// AddTo puts the work first among what a fresh plan deletes.
func (work Unlanded) AddTo(result client.PlanResult) client.PlanResult {
	result.Lost, result.LostCount = slices.Concat(work, result.Lost), len(work)+result.LostCount
	return result
}

// RefsNote says, on a new line, what is left of the work once its project is deleted. It is empty if there is no work.
func (work Unlanded) RefsNote() console.Safe {
	if len(work) == 0 {
		return ""
	}
	return "\nWork that was pushed but has not landed stays in the remote, under refs/heddle/, until you delete those refs."
}

// ListLost lists the first few things that a fresh plan deletes for good, each on a new, indented line.
func ListLost(result client.PlanResult) console.Safe {
	const most = 20
	shown := result.Lost[:min(len(result.Lost), most)]
	var lines strings.Builder
	for _, note := range shown {
		lines.WriteString(string(console.Sprintf("\n  %s  %s (%s)", note.ID, note.Title, note.Reason)))
	}
	if rest := result.LostCount - len(shown); rest > 0 {
		lines.WriteString(string(console.Sprintf("\n  and %d more", rest)))
	}
	return console.Safe(lines.String())
}
