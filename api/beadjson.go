package api

import (
	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
)

func beadOf(b graph.Bead) Bead {
	return Bead{
		ID: b.ID, Title: b.Title, Type: string(b.Type), Status: string(b.Status), Priority: b.Priority, Labels: db.NotNull(b.Labels),
		Assignee: b.Assignee, Parent: b.Parent(), Description: b.Description, Design: b.Design, AcceptanceCriteria: b.AcceptanceCriteria,
		Notes: b.Notes, CloseReason: b.CloseReason, ExternalRef: b.ExternalRef, SpecID: b.SpecID, Metadata: b.Metadata, Owner: b.Owner, CreatedBy: b.CreatedBy,
		EstimatedMinutes: b.EstimatedMinutes, CreatedAt: b.CreatedAt, UpdatedAt: b.UpdatedAt, StartedAt: b.StartedAt, ClosedAt: b.ClosedAt,
		DeferUntil: b.DeferUntil, DueAt: b.DueAt, LeaseUntil: b.LeaseUntil,
		Dependencies: lists.Map(b.Edges, dependencyOf), DependentCount: b.Dependents, CommentCount: b.CommentCount,
		Ready: b.IsReady, BlockedBy: b.BlockedBy(), Attempts: b.Attempts, PeerID: b.Peer.String(), RetryAt: b.RetryAt,
		Failure: b.Failure, Hold: holdOf(b.Hold, b.Status), ChangeID: idText(b.Landing.Change), Output: b.Output, Version: b.Version,
		Params: b.Params.Values(), IsMatrix: b.IsMatrix,
	}
}

// holdOf gives nil for a closed bead, whose hold matters only if it is reopened.
func holdOf(h bead.Hold, status bead.Status) *Hold {
	if h.Kind == "" || !status.Live() {
		return nil
	}
	return &Hold{Kind: string(h.Kind), Reason: h.Reason, Since: h.Since}
}

func beadReply(b graph.Bead, err error) (BeadReplyJSONResponse, error) {
	if err != nil {
		return BeadReplyJSONResponse{}, err
	}
	return BeadReplyJSONResponse(beadOf(b)), nil
}

func beadPageReply(page db.Page[graph.Bead]) BeadPageReplyJSONResponse {
	return BeadPageReplyJSONResponse{Items: lists.Map(page.Items, beadOf), Next: orNull(page.Next)}
}

func dependencyOf(e bead.Edge) Dependency {
	return Dependency{ID: e.Target, Type: string(e.Type), Metadata: e.Metadata, CreatedAt: e.CreatedAt, CreatedBy: e.CreatedBy}
}

func commentOf(c bead.Comment) Comment {
	return Comment{ID: c.ID, Author: c.Author, Text: c.Text, CreatedAt: c.CreatedAt}
}

func beadFileOf(brief graph.Brief) BeadFile {
	b := beadOf(brief.Bead)
	file := BeadFile{
		ID: b.ID, Title: b.Title, Type: b.Type, Status: b.Status, Priority: b.Priority, Labels: b.Labels,
		Assignee: b.Assignee, Parent: b.Parent, Description: b.Description, Design: b.Design, AcceptanceCriteria: b.AcceptanceCriteria,
		Notes: b.Notes, CloseReason: b.CloseReason, ExternalRef: b.ExternalRef, SpecID: b.SpecID, Metadata: b.Metadata, Owner: b.Owner, CreatedBy: b.CreatedBy,
		EstimatedMinutes: b.EstimatedMinutes, CreatedAt: b.CreatedAt, UpdatedAt: b.UpdatedAt, StartedAt: b.StartedAt, ClosedAt: b.ClosedAt,
		DeferUntil: b.DeferUntil, DueAt: b.DueAt, LeaseUntil: b.LeaseUntil,
		Dependencies: b.Dependencies, DependentCount: b.DependentCount, CommentCount: b.CommentCount,
		Ready: b.Ready, BlockedBy: b.BlockedBy, Attempts: b.Attempts, PeerID: b.PeerID, RetryAt: b.RetryAt,
		Failure: b.Failure, ChangeID: b.ChangeID, Output: b.Output, Version: b.Version, Params: b.Params,

		Attempt: brief.Attempt, Results: lists.Map(brief.Results, resultOf), Comments: lists.Map(brief.Comments, commentOf),
	}
	inputs := lists.Index(brief.Inputs, func(in peer.Input) string { return in.BeadID })
	for i, result := range file.Results {
		if in, found := inputs[result.ID]; found {
			file.Results[i].Files = &in.Summary
		}
	}
	if f := brief.LastFailure; f != nil {
		file.LastFailure = &LastFailure{Cause: f.Cause, ExitCode: f.ExitCode, LogTail: f.LogTail}
	}
	if s := brief.LastSuccess; s != nil {
		file.LastSuccess = &LastSuccess{Attempt: s.Attempt, Reason: s.Reason, Output: s.Output, LogTail: s.LogTail}
	}
	if brief.Round > 0 || len(brief.Descendants) > 0 {
		file.Children, file.Round, file.Rounds = lists.Map(brief.Descendants, resultOf), brief.Round, brief.Rounds
	}
	return file
}

func resultOf(t *bead.Tracked) BeadResult {
	return BeadResult{ID: t.ID, Title: t.Title, Status: string(t.Status), Description: t.Description, Reason: t.CloseReason, Params: t.Params.Values(), Output: t.Output}
}

func claimOf(c *ClaimRequest) *bead.Claim {
	if c == nil {
		return nil
	}
	return &bead.Claim{Assignee: c.Assignee, Lease: c.Lease.Std(), Force: c.Force}
}

func updateOf(p *BeadPatch) graph.Update {
	u := graph.Update{IfVersion: p.IfVersion, Claim: claimOf(p.Claim), Patch: bead.Patch{
		Title: p.Title, Priority: p.Priority, Assignee: given(p.Assignee), Parent: given(p.Parent),
		Description: p.Description, Design: p.Design, AcceptanceCriteria: p.AcceptanceCriteria, Notes: p.Notes, AppendNotes: p.AppendNotes,
		SetMetadata: p.SetMetadata, UnsetMetadata: p.UnsetMetadata, Params: p.Params,
		ExternalRef: p.ExternalRef, SpecID: p.SpecID, DeferUntil: given(p.DeferUntil), DueAt: given(p.DueAt),
		Labels: p.Labels, AddLabels: p.AddLabels, RemoveLabels: p.RemoveLabels,
	}}
	if p.Type != nil {
		u.Type = new(bead.ParseType(*p.Type))
	}
	if p.Status != nil {
		u.Status = new(bead.ParseStatus(*p.Status))
	}
	if p.EstimatedMinutes.IsNull() {
		u.EstimatedMinutes = new(*int)
	} else if p.EstimatedMinutes.IsSpecified() {
		u.EstimatedMinutes = new(given(p.EstimatedMinutes))
	}
	return u
}
