// Package plans owns the plans that planners make: asking for one, filing its answer, and approving or rejecting it as a whole.
// A plan's progress is that of a bead which stands for it, so its planner is queued, placed, paid for and retried like any other worker.
package plans

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/audit"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/planning"
	"github.com/heddle-run/heddle/internal/server/audits"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Plans reads and requests the plans of one database.
type Plans struct{ graph *graph.Graph }

// New returns the plans of a graph's projects.
func New(g *graph.Graph) *Plans { return &Plans{graph: g} }

// Plan is a plan as it stands.
type Plan struct {
	planning.Standing
	Request planning.Request
	// Beads are those that the proposal lists, as they stand. Only describe sets them.
	Beads []planning.PlannedBead
	// Repeated is true if an earlier request made it, and this one started no planner.
	Repeated bool
}

// Get reads a plan.
func (p *Plans) Get(ctx context.Context, ref graph.Ref) (*Plan, error) {
	return graph.ReadValue(ctx, p.graph, ref.Project, func(v *graph.View) (*Plan, error) {
		plan, err := read(ctx, v, ref.ID)
		if err != nil {
			return nil, err
		}
		return plan, plan.describe(ctx, v)
	})
}

// describe reads the plan's beads, which a person may have edited or decided on. Until the plan is decided it audits them again,
// unless its shape depends on changes that are not applied yet.
func (p *Plan) describe(ctx context.Context, v *graph.View) error {
	if p.Proposal == nil || p.Request.Replan {
		return nil
	}
	beads, err := v.GetMany(ctx, p.Proposal.IDs())
	byID := lists.Index(beads, idOf)
	for _, listed := range p.Proposal.Beads {
		if t := byID[listed.ID]; t != nil {
			p.Beads = append(p.Beads, p.Describe(listed, t, v.Now))
		}
	}
	if err != nil || p.State() != planning.AwaitingApproval || len(p.Proposal.Changes) > 0 {
		return err
	}
	return p.audit(ctx, v)
}

// audit gives the proposal the shape and the findings that its beads would have once it was approved.
func (p *Plan) audit(ctx context.Context, v *graph.View) error {
	input, err := audits.Load(ctx, v, p.Proposal.IDs())
	if err != nil {
		return err
	}
	report := audit.Run(input)
	p.Proposal.Shape, p.Proposal.Findings = report.Shape, report.Findings
	return nil
}

// Request queues a planner, unless an earlier plan of the same request can be reused.
func (p *Plans) Request(ctx context.Context, project string, request planning.Request, again bool) (plan *Plan, err error) {
	err = p.graph.Edit(ctx, project, func(e *graph.Edit) error {
		if err := checkRequest(ctx, e.View, request); err != nil {
			return err
		}
		same, err := listSame(ctx, e.View, request)
		if err != nil {
			return err
		}
		for _, earlier := range same {
			if earlier.Reusable(request.Replan || again) { // The beads that a replan saw go on changing.
				plan, earlier.Repeated = earlier, true
				return plan.describe(ctx, e.View)
			}
		}
		id, err := insert(ctx, e, request)
		if err != nil {
			return err
		}
		plan, err = flushAndRead(ctx, e, id)
		if err != nil {
			return err
		}
		return replace(ctx, e, same, planning.Failed, plan)
	})
	return plan, err
}

func checkRequest(ctx context.Context, v *graph.View, request planning.Request) error {
	if err := planning.CheckPlanner(&v.Project.Settings); err != nil || !request.Replan {
		return err
	}
	family, err := v.Family(ctx, request.Epic)
	if err != nil {
		return err
	}
	open, err := v.Tx.PlanningCountLive(ctx, v.Project.ID, family)
	return cmp.Or(err, request.CheckOpenBeads(open))
}

func insert(ctx context.Context, e *graph.Edit, request planning.Request) (id string, err error) {
	for length := 4; id == "" || e.Taken(id) != nil; length++ {
		id = bead.HashID("plan", rand.Text(), length)
		if err := e.TakeMany(ctx, []string{id}); err != nil {
			return "", err
		}
	}
	if e.Project.Branch != nil { // A person who asks again has often just fixed the remote.
		e.Project.Branch = e.Project.Branch.Clone()
		e.Project.Branch.TryNow(e.Now)
	}
	t := e.Add(request.Bead(id, e.Actor(), e.Now), &bead.Draft{})
	e.NoteEvent(events.Event{Kind: "plan.requested", BeadID: id, Detail: t.Title})
	return id, e.Tx.PlanningInsert(ctx, db.PlanningInsertParams{
		ProjectID: e.Project.ID, ID: id, Digest: request.Digest(),
		Replan: request.Replan, Epic: request.Epic, Documents: db.NotNull(request.Documents),
	})
}

// replace closes those of the plans that are in the state, so that the inbox has only the one that takes their place.
func replace(ctx context.Context, e *graph.Edit, plans []*Plan, state planning.State, by *Plan) error {
	for _, plan := range plans {
		if plan.State() != state || plan.Bead.ID == by.Bead.ID || !plan.Bead.Status.Live() {
			continue
		}
		if err := e.TakeMany(ctx, []string{plan.Bead.ID}); err != nil {
			return err
		}
		closeRejected(e, e.Taken(plan.Bead.ID), "the plan "+by.Bead.ID+" takes its place")
		if by.Proposal != nil {
			by.Proposal.Notes = append(by.Proposal.Notes, "This takes the place of "+plan.Bead.ID)
		}
	}
	return nil
}

func listSame(ctx context.Context, v *graph.View, request planning.Request) (plans []*Plan, err error) {
	ids, err := v.Tx.PlanningListSame(ctx, v.Project.ID, request.Digest())
	if err != nil {
		return nil, err
	}
	return readMany(ctx, v, ids)
}

func readMany(ctx context.Context, v *graph.View, ids []string) (plans []*Plan, err error) {
	for _, id := range ids {
		plan, err := read(ctx, v, id)
		if err != nil {
			return nil, err
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

func flushAndRead(ctx context.Context, e *graph.Edit, id string) (*Plan, error) {
	if err := e.Flush(ctx); err != nil {
		return nil, err
	}
	return read(ctx, e.View, id)
}

func read(ctx context.Context, v *graph.View, id string) (*Plan, error) {
	row, err := v.Tx.PlanningGet(ctx, v.Project.ID, id)
	if errors.Is(err, db.ErrNoRows) {
		return nil, problem.Missing("plan", id)
	} else if err != nil {
		return nil, err
	}
	plan := &Plan{Request: planning.Request{Documents: row.Documents, Replan: row.Replan, Epic: row.Epic}}
	plan.Proposal, plan.Approved = row.Proposal, row.Approved
	plan.Bead, err = v.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	members, err := v.Tx.PlannedBeadList(ctx, v.Project.ID, id)
	if err != nil {
		return nil, err
	}
	plan.Members, err = v.GetMany(ctx, members)
	return plan, err
}

func (p *Plan) save(ctx context.Context, e *graph.Edit) error {
	return e.Tx.PlanningUpdate(ctx, db.PlanningUpdateParams{ProjectID: e.Project.ID, ID: p.Bead.ID, Proposal: p.Proposal, Approved: p.Approved})
}
