package tasks

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/task"
	"github.com/heddle-run/heddle/internal/server/changes"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/graphfile"
	"github.com/heddle-run/heddle/internal/server/plans"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// maxParents is how far up a task looks for background.
const maxParents = 3

// gather reads what the bead file has, and adds the bead's parents, the project's memories and the change under review.
func gather(ctx context.Context, v *graph.View, of graph.Attempt) (task.Data, error) {
	brief, err := v.Brief(ctx, of)
	if err != nil {
		return task.Data{}, err
	}
	d := dataOf(brief)
	d.Project = v.Project.Name
	for id := brief.Parent(); id != "" && len(d.Parents) < maxParents; {
		parents, err := v.GetMany(ctx, []string{id})
		if err != nil {
			return d, err
		}
		if len(parents) == 0 || parents[0].Status == bead.Tombstone {
			break
		}
		d.Parents, id = append(d.Parents, beadOf(parents[0])), parents[0].Parent()
	}
	memories, err := graphfile.FirstMemories(ctx, v, task.MaxMemories)
	d.Memories = lists.Map(memories, func(m graphfile.Memory) task.Memory { return task.Memory(m) })
	if err == nil && of.Kind == attempt.Review {
		d.Summary, d.Diff, err = changes.UnderReview(ctx, v, brief.Tracked)
	}
	if err == nil && of.Kind == attempt.Plan {
		d.Planning, err = plans.Brief(ctx, v, brief)
	}
	if d.Planning.LastAnswer != "" { // A coder's log ends with the same.
		d.Failure.Log = ""
	}
	return d, err
}

func dataOf(brief graph.Brief) task.Data {
	d := task.Data{
		Bead: beadOf(brief.Tracked), Attempt: brief.Attempt, Round: brief.Round,
		Results: lists.Map(brief.Results, beadOf), Children: lists.Map(brief.Descendants, beadOf), Comments: lists.Map(brief.Comments, commentOf),
	}
	inputs := lists.Index(brief.Inputs, func(in peer.Input) string { return in.BeadID })
	for i, result := range d.Results {
		if in, found := inputs[result.ID]; found {
			d.Results[i].Files = in.String() + ", in $HEDDLE_INPUT_DIR/" + files.FolderName(in.BeadID)
		}
	}
	if failure := brief.LastFailure; failure != nil && !asked(d.Comments, failure) {
		d.Failure = task.Failure{Cause: failure.Cause, Log: failure.LogTail}
	}
	if brief.LastSuccess != nil {
		d.LastSummary = brief.LastSuccess.Reason
	}
	for _, round := range brief.Rounds {
		verdict, _ := json.Marshal(round.Verdict) // It was read from JSON.
		d.Verdicts = append(d.Verdicts, string(verdict))
	}
	return d
}

// asked reports whether the peer had asked a question. Its exit was then no failure, whatever the code.
func asked(comments []task.Comment, failure *graph.Failure) bool {
	return slices.ContainsFunc(comments, func(c task.Comment) bool { return c.IsQuestion && c.Author == events.PeerActor(failure.Peer) })
}

func beadOf(t *bead.Tracked) task.Bead {
	return task.Bead{
		ID: t.ID, Title: t.Title, Type: string(t.Type), Status: string(t.Status), Priority: t.Priority, Labels: t.Labels,
		Description: t.Description, Design: t.Design, AcceptanceCriteria: t.AcceptanceCriteria, Notes: t.Notes, Reason: t.CloseReason, Output: string(t.Output),
		Params: string(t.Params),
	}
}

func commentOf(c bead.Comment) task.Comment {
	byWorker := events.IsPeerActor(c.Author)
	return task.Comment{Author: c.Author, Text: c.Text, ByWorker: byWorker, IsQuestion: byWorker && strings.HasPrefix(c.Text, bead.QuestionPrefix)}
}
