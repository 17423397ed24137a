// Package audits owns the reading of what an audit judges, from one snapshot of a project. It changes nothing.
package audits

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/audit"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Run audits a bead and its descendants, or for "" the whole project. The transaction ends before the audit begins.
func Run(ctx context.Context, g *graph.Graph, project, root string) (audit.Report, error) {
	in, err := graph.ReadValue(ctx, g, project, func(v *graph.View) (audit.Input, error) { return LoadFamily(ctx, v, root) })
	if err != nil {
		return audit.Report{}, err
	}
	return audit.Run(in), nil
}

// LoadFamily is Load for a bead and its descendants, or for "" the whole project.
func LoadFamily(ctx context.Context, v *graph.View, root string) (audit.Input, error) {
	family, err := v.Family(ctx, root)
	if err != nil {
		return audit.Input{}, err
	}
	in, err := Load(ctx, v, family)
	in.Epic = root
	return in, err
}

// Load reads the beads in scope and those that they wait for, so that a few cost little in a large project. A nil scope is every bead.
// Beads that await approval are given as if they had it, since that is when a person wants to know.
func Load(ctx context.Context, v *graph.View, scope []string) (audit.Input, error) {
	l := loader{view: v, asked: map[string]bool{}}
	l.input = audit.Input{
		Project: v.Project.Name, Settings: &v.Project.Settings, Now: v.Now,
		Busy: map[string]bool{}, Holds: map[string]bead.HoldKind{}, Rejected: map[string]bool{},
	}
	if err := l.loadLanded(ctx, scope); err != nil {
		return l.input, err
	}
	live := db.BeadListParams{Live: true}
	if scope != nil {
		members, ids := lists.Set(scope), lists.Set(scope)
		l.input.Scope = func(id string) bool { return members[id] }
		edges, err := v.Tx.EdgeListReachable(ctx, v.Project.ID, scope, slices.Repeat([]bool{true}, len(scope)))
		if err != nil {
			return l.input, err
		}
		for _, e := range edges {
			ids[e.BeadID], ids[e.TargetID] = true, true
		}
		live.IDs = db.NotNull(slices.Collect(maps.Keys(ids)))
	}
	if err := v.Walk(ctx, live, l.addLive); err != nil {
		return l.input, err
	}
	err := l.loadClosed(ctx)
	return l.input, err
}

type loader struct {
	view    *graph.View
	input   audit.Input
	asked   map[string]bool // the beads that were read, or found absent
	wanted  []string        // beads to read, unless they have been
	parents []string        // beads of which to read one closed child
}

func (l *loader) loadLanded(ctx context.Context, family []string) error {
	rows, err := l.view.Tx.AuditListLanded(ctx, db.AuditListLandedParams{
		ProjectID: l.view.Project.ID, Family: family, MaxFiles: audit.MaxFiles, PageSize: audit.MaxLanded,
	})
	for _, r := range rows {
		landed := audit.Landed{BeadID: r.BeadID, Title: r.Title, Files: r.Files, FileCount: r.FileCount}
		if r.Footprint != nil {
			landed.Footprint = *r.Footprint
		}
		l.input.Landed, l.wanted = append(l.input.Landed, landed), append(l.wanted, r.BeadID)
	}
	return err
}

func (l *loader) addLive(beads []*bead.Tracked) error {
	for _, t := range beads {
		if t.Hold.Kind == bead.HoldApproval {
			if err := t.Approve(); err != nil {
				return err
			}
		}
		b := t.Bead
		switch {
		case t.Busy(), t.Phase == bead.Passed, t.Phase == bead.Awaiting && l.input.Settings.EpicValidation.Worker != "":
			l.input.Busy[t.ID] = true
		case t.Phase == bead.Parked, t.Phase == bead.Degraded:
			l.input.Holds[t.ID] = cmp.Or(t.Hold.Kind, bead.HoldFailed)
		case t.Hold.Kind == bead.HoldStuck:
			b.Unreadable = t.Hold.Reason
		case t.Hold.Kind != "": // A plain bead has no hold, and this is the status that goes with one.
			b.Status, l.input.Holds[t.ID] = bead.Blocked, t.Hold.Kind
		}
		l.input.Beads, l.asked[t.ID] = append(l.input.Beads, b), true
		if t.LiveChild == "" && !t.Routing.Dispatches(t.Type) {
			l.parents = append(l.parents, t.ID)
		}
		for _, link := range t.Links {
			if link.Exists && !link.Status.Live() {
				l.wanted = append(l.wanted, link.Target)
			}
			if link.ClosedChild {
				l.parents = append(l.parents, link.Target)
			}
		}
	}
	return nil
}

// loadClosed reads the wanted beads, and then their ancestors, which pass on what sets a bead aside.
func (l *loader) loadClosed(ctx context.Context) error {
	children, err := l.view.Tx.AuditListClosedChildren(ctx, l.view.Project.ID, l.parents)
	if err != nil {
		return err
	}
	for wanted := slices.Concat(l.wanted, children); len(wanted) > 0; {
		var unread []string
		for _, id := range wanted {
			if !l.asked[id] {
				l.asked[id], unread = true, append(unread, id)
			}
		}
		beads, err := l.view.GetMany(ctx, unread)
		if err != nil {
			return err
		}
		wanted = nil
		for _, t := range beads {
			l.input.Beads = append(l.input.Beads, t.Bead)
			l.input.Rejected[t.ID] = t.BlocksAsRejected()
			wanted = append(wanted, t.Parents()...)
		}
	}
	return nil
}
