package graph

import (
	"encoding/json"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

// Track turns a row into a bead that has no edges or links yet.
func Track(r *db.Bead) *bead.Tracked {
	return &bead.Tracked{
		Bead: bead.Bead{
			ID: r.ID, Title: r.Title, Status: r.Status, Type: r.Type, Priority: r.Priority, Labels: r.Labels, Unlisted: r.Unlisted, Template: r.Template,
			IsMatrix: r.IsMatrix, Params: r.Params,
			Description: r.Description, Design: r.Design, AcceptanceCriteria: r.AcceptanceCriteria, Notes: r.Notes,
			CloseReason: r.CloseReason, ExternalRef: r.ExternalRef, SpecID: r.SpecID, Metadata: r.Metadata,
			Assignee: r.Assignee, Owner: r.Owner, CreatedBy: r.CreatedBy, EstimatedMinutes: r.EstimatedMinutes,
			CreatedAt: time.UnixMicro(r.CreatedUs).UTC(), UpdatedAt: r.UpdatedAt, StartedAt: r.StartedAt, ClosedAt: r.ClosedAt,
			DeferUntil: r.DeferUntil, DueAt: r.DueAt, DeletedAt: r.DeletedAt, DeletedBy: r.DeletedBy, DeleteReason: r.DeleteReason,
		},
		Progress: bead.Progress{
			LeaseUntil: r.LeaseUntil, Peer: r.PeerID, Attempts: r.Attempts, RetryAt: r.RetryAt, Failure: r.Failure, Output: r.Output,
			Phase: r.Phase, DocsBead: r.DocsBead, Hosts: ptr.OrZero(r.Hosts), ClosedBy: r.ClosedBy, Record: ptr.OrZero(r.Record),
		},
		Standing: bead.Standing{
			Blockers: r.Blockers, Gated: r.Gated, HeldUntil: r.HeldUntil,
			Ancestry: bead.Ancestry{SetAsideBy: r.SetAsideBy, StrandedBy: r.StrandedBy, DeferredBy: r.DeferredBy, AncestorsUntil: r.AncestorsUntil},
		},
		Lineage:     bead.Lineage{FiledBy: r.FiledBy, Origin: r.Origin, Generation: r.Generation, Plan: r.Plan},
		Stamps:      ptr.OrZero(r.Stamps),
		Hold:        bead.Hold{Kind: r.HoldKind, Reason: r.HoldReason, Since: r.HoldSince},
		Landing:     ptr.OrZero(r.Landing),
		LastAttempt: r.LastAttempt,
		Version:     r.Version,
	}
}

// trackState is Track for a bead's state alone.
func trackState(r *db.BeadState) *bead.Tracked {
	return &bead.Tracked{
		Bead: bead.Bead{
			ID: r.ID, Status: r.Status, Type: r.Type, Priority: r.Priority, Labels: r.Labels, Unlisted: r.Unlisted, Template: r.Template,
			IsMatrix: r.IsMatrix, Params: r.Params,
			CloseReason: r.CloseReason, Assignee: r.Assignee,
			CreatedAt: time.UnixMicro(r.CreatedUs).UTC(), UpdatedAt: r.UpdatedAt, StartedAt: r.StartedAt, ClosedAt: r.ClosedAt, DeferUntil: r.DeferUntil,
		},
		Progress: bead.Progress{
			LeaseUntil: r.LeaseUntil, Peer: r.PeerID, Attempts: r.Attempts, RetryAt: r.RetryAt, Failure: r.Failure, Output: r.Output,
			Phase: r.Phase, Hosts: ptr.OrZero(r.Hosts), ClosedBy: r.ClosedBy, Record: ptr.OrZero(r.Record),
		},
		Standing: bead.Standing{
			Blockers: r.Blockers, Gated: r.Gated, HeldUntil: r.HeldUntil,
			Ancestry: bead.Ancestry{SetAsideBy: r.SetAsideBy, StrandedBy: r.StrandedBy, DeferredBy: r.DeferredBy, AncestorsUntil: r.AncestorsUntil},
		},
		Stamps:      ptr.OrZero(r.Stamps),
		Hold:        bead.Hold{Kind: r.HoldKind, Reason: r.HoldReason, Since: r.HoldSince},
		LastAttempt: r.LastAttempt,
		Version:     r.Version,
		Landing:     ptr.OrZero(r.Landing),
		StateOnly:   true,
	}
}

// nullIf gives the value for such a column.
func nullIf[T any](isZero bool, value *T) *T {
	if isZero {
		return nil
	}
	return value
}

func hostsColumn(t *bead.Tracked) *bead.Hosts { return nullIf(t.Hosts.Equal(bead.Hosts{}), &t.Hosts) }

func recordColumn(t *bead.Tracked) *bead.Record { return nullIf(t.Record == bead.Record{}, &t.Record) }

func landingColumn(t *bead.Tracked) *bead.Landing {
	return nullIf(t.Landing == bead.Landing{}, &t.Landing)
}

func stampsColumn(t *bead.Tracked) *bead.Stamps {
	return nullIf(len(t.Stamps.Fields) == 0 && t.Stamps.Since.IsZero(), &t.Stamps)
}

// jsonArray encodes such a column for each of the beads.
func jsonArray[T any](beads []*bead.Tracked, column func(*bead.Tracked) *T) [][]byte {
	return lists.Map(beads, func(t *bead.Tracked) (text []byte) {
		if value := column(t); value != nil {
			text, _ = json.Marshal(value) // Only strings, numbers and checked times come here.
		}
		return text
	})
}

func detailsRow(project int64, t *bead.Tracked) db.BeadDetailsInsertParams {
	return db.BeadDetailsInsertParams{
		ProjectID: project, ID: t.ID, Title: t.Title,
		Description: t.Description, Design: t.Design, AcceptanceCriteria: t.AcceptanceCriteria, Notes: t.Notes,
		ExternalRef: t.ExternalRef, SpecID: t.SpecID, Metadata: t.Metadata, Owner: t.Owner, CreatedBy: t.CreatedBy, EstimatedMinutes: t.EstimatedMinutes,
		DueAt: t.DueAt, DeletedAt: t.DeletedAt, DeletedBy: t.DeletedBy, DeleteReason: t.DeleteReason, DocsBead: t.DocsBead,
		Plan: t.Plan, FiledBy: t.FiledBy, Origin: t.Origin, Generation: t.Generation,
	}
}

func stateRow(project int64, t *bead.Tracked) db.BeadStateInsertParams {
	return db.BeadStateInsertParams{
		ProjectID: project, ID: t.ID, Version: t.Version, Type: t.Type, Priority: t.Priority, CreatedUs: t.CreatedAt.UnixMicro(),
		Labels: db.NotNull(t.Labels), Unlisted: t.Unlisted, Template: t.Template, DeferUntil: t.DeferUntil, IsMatrix: t.IsMatrix, Params: t.Params,
		Status: t.Status, Assignee: t.Assignee, UpdatedAt: t.UpdatedAt, StartedAt: t.StartedAt, ClosedAt: t.ClosedAt, CloseReason: t.CloseReason, Stamps: stampsColumn(t),
		LeaseUntil: t.LeaseUntil, PeerID: t.Peer, Attempts: t.Attempts, LastAttempt: t.LastAttempt, RetryAt: t.RetryAt, Failure: t.Failure,
		Hosts: hostsColumn(t), Output: t.Output, ClosedBy: t.ClosedBy, Record: recordColumn(t), Phase: t.Phase, HoldKind: t.Hold.Kind, HoldReason: t.Hold.Reason, HoldSince: t.Hold.Since,
		Blockers: t.Blockers, Gated: t.Gated, HeldUntil: t.HeldUntil,
		SetAsideBy: t.SetAsideBy, DeferredBy: t.DeferredBy, AncestorsUntil: t.AncestorsUntil, StrandedBy: t.StrandedBy,
		Stage: t.Stage(), Live: t.Status.Live(), Frontier: t.OnFrontier(), ReadyUnqueued: t.ReadyUnqueued(),
		Workable: t.Queueable(), Unattended: t.Unattended(), ExpiresAt: t.ExpiresAt(), HasParent: hasParent(t), Landing: landingColumn(t),
	}
}

func hasParent(t *bead.Tracked) bool { return t.Parent() != "" }

func editedFields(project int64, t *bead.Tracked) db.BeadUpdateParams {
	return db.BeadUpdateParams{
		ProjectID: project, ID: t.ID, Title: t.Title, Type: t.Type, Priority: t.Priority, Labels: db.NotNull(t.Labels), IsMatrix: t.IsMatrix, Params: t.Params,
		Description: t.Description, Design: t.Design, AcceptanceCriteria: t.AcceptanceCriteria, Notes: t.Notes,
		ExternalRef: t.ExternalRef, SpecID: t.SpecID, Metadata: t.Metadata, Owner: t.Owner, EstimatedMinutes: t.EstimatedMinutes,
		DeferUntil: t.DeferUntil, DueAt: t.DueAt, DeletedAt: t.DeletedAt, DeletedBy: t.DeletedBy, DeleteReason: t.DeleteReason, DocsBead: t.DocsBead, Plan: t.Plan,
	}
}

func stateColumns(project int64, beads []*bead.Tracked) db.BeadStateUpdateParams {
	return db.BeadStateUpdateParams{
		ProjectID:     project,
		IDs:           bead.IDs(beads),
		Versions:      lists.Map(beads, func(t *bead.Tracked) int64 { return t.Version }),
		Statuses:      lists.Map(beads, func(t *bead.Tracked) string { return string(t.Status) }),
		UpdatedAts:    lists.Map(beads, func(t *bead.Tracked) time.Time { return t.UpdatedAt }),
		StartedAts:    lists.Map(beads, func(t *bead.Tracked) time.Time { return t.StartedAt }),
		ClosedAts:     lists.Map(beads, func(t *bead.Tracked) time.Time { return t.ClosedAt }),
		CloseReasons:  lists.Map(beads, func(t *bead.Tracked) string { return t.CloseReason }),
		Assignees:     lists.Map(beads, func(t *bead.Tracked) string { return t.Assignee }),
		LeaseUntils:   lists.Map(beads, func(t *bead.Tracked) time.Time { return t.LeaseUntil }),
		PeerIDS:       lists.Map(beads, func(t *bead.Tracked) int64 { return int64(t.Peer) }),
		Attempts:      lists.Map(beads, func(t *bead.Tracked) int { return t.Attempts }),
		RetryAts:      lists.Map(beads, func(t *bead.Tracked) time.Time { return t.RetryAt }),
		Failures:      lists.Map(beads, func(t *bead.Tracked) string { return t.Failure }),
		ClosedBys:     lists.Map(beads, func(t *bead.Tracked) int64 { return int64(t.ClosedBy) }),
		Outputs:       lists.Map(beads, func(t *bead.Tracked) []byte { return t.Output }),
		HoldKinds:     lists.Map(beads, func(t *bead.Tracked) string { return string(t.Hold.Kind) }),
		HoldReasons:   lists.Map(beads, func(t *bead.Tracked) string { return t.Hold.Reason }),
		HoldSinces:    lists.Map(beads, func(t *bead.Tracked) time.Time { return t.Hold.Since }),
		LastAttempts:  lists.Map(beads, func(t *bead.Tracked) int { return t.LastAttempt }),
		Hosts:         jsonArray(beads, hostsColumn),
		Stamps:        jsonArray(beads, stampsColumn),
		Records:       jsonArray(beads, recordColumn),
		Landings:      jsonArray(beads, landingColumn),
		Phases:        lists.Map(beads, func(t *bead.Tracked) string { return string(t.Phase) }),
		Stages:        lists.Map(beads, func(t *bead.Tracked) string { return string(t.Stage()) }),
		Frontier:      lists.Map(beads, (*bead.Tracked).OnFrontier),
		ReadyUnqueued: lists.Map(beads, (*bead.Tracked).ReadyUnqueued),
		Unattended:    lists.Map(beads, (*bead.Tracked).Unattended),
		Live:          lists.Map(beads, func(t *bead.Tracked) bool { return t.Status.Live() }),
		Workable:      lists.Map(beads, (*bead.Tracked).Queueable),
		ExpiresAts:    lists.Map(beads, (*bead.Tracked).ExpiresAt),
	}
}

func standingColumns(project int64, beads []*bead.Tracked) db.BeadSetStandingParams {
	return db.BeadSetStandingParams{
		ProjectID:      project,
		IDs:            bead.IDs(beads),
		Blockers:       lists.Map(beads, func(t *bead.Tracked) int { return t.Blockers }),
		Gated:          lists.Map(beads, func(t *bead.Tracked) bool { return t.Gated }),
		HeldUntil:      lists.Map(beads, func(t *bead.Tracked) time.Time { return t.HeldUntil }),
		SetAsideBy:     lists.Map(beads, func(t *bead.Tracked) string { return t.SetAsideBy }),
		DeferredBy:     lists.Map(beads, func(t *bead.Tracked) string { return t.DeferredBy }),
		AncestorsUntil: lists.Map(beads, func(t *bead.Tracked) time.Time { return t.AncestorsUntil }),
		StrandedBy:     lists.Map(beads, func(t *bead.Tracked) string { return t.StrandedBy }),
		Stages:         lists.Map(beads, func(t *bead.Tracked) string { return string(t.Stage()) }),
		Frontier:       lists.Map(beads, (*bead.Tracked).OnFrontier),
		ReadyUnqueued:  lists.Map(beads, (*bead.Tracked).ReadyUnqueued),
		Unattended:     lists.Map(beads, (*bead.Tracked).Unattended),
	}
}

func edgeRows(project int64, beads []*bead.Tracked) []db.EdgeInsertParams {
	rows := make([]db.EdgeInsertParams, 0, 2*len(beads))
	for _, t := range beads {
		for i, e := range t.Edges {
			rows = append(rows, db.EdgeInsertParams{
				ProjectID: project, BeadID: t.ID, TargetID: e.Target, Position: i, Type: e.Type, Metadata: e.Metadata,
				CreatedAt: e.CreatedAt, CreatedBy: e.CreatedBy,
			})
		}
	}
	return rows
}

func linkOf(r *db.EdgeListLinksRow) bead.Link {
	parent := bead.Bead{Status: bead.Status(r.TargetStatus), Labels: r.ParentLabels, Template: r.ParentTemplate}
	target := bead.Tracked{Bead: bead.Bead{Status: parent.Status, Metadata: r.HeldTargetMetadata}, Hold: bead.Hold{Kind: bead.HoldKind(r.TargetHoldKind)}}
	return bead.Link{
		Edge:   bead.Edge{Target: r.TargetID, Type: r.Type, Metadata: r.Metadata, CreatedAt: r.CreatedAt, CreatedBy: r.CreatedBy},
		Exists: r.TargetExists, Status: bead.Status(r.TargetStatus), Blocked: r.TargetBlockers > 0, DeferUntil: r.ParentDeferUntil,
		LiveChild: r.LiveChild, ClosedChild: r.ClosedChild, Rejected: target.BlocksAsRejected(),
		SetsAside: r.Type == bead.ParentChild && parent.SetAside() != "",
		Ancestry:  bead.Ancestry{SetAsideBy: r.TargetSetAsideBy, StrandedBy: r.TargetStrandedBy, DeferredBy: r.TargetDeferredBy, AncestorsUntil: r.TargetAncestorsUntil},
	}
}

func commentRow(project int64, id string, position int, c bead.Comment) db.CommentInsertParams {
	return db.CommentInsertParams{ProjectID: project, BeadID: id, Position: position, ID: c.ID, Author: c.Author, Text: c.Text, CreatedAt: c.CreatedAt}
}

func commentOf(r *db.Comment) bead.Comment {
	return bead.Comment{ID: r.ID, Author: r.Author, Text: r.Text, CreatedAt: r.CreatedAt}
}
