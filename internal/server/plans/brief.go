package plans

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/planning"
	"github.com/heddle-run/heddle/internal/rules/task"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Brief gives what the planner of a plan is told, beside what any worker is.
func (p *Plans) Brief(ctx context.Context, project string, of graph.Brief) (task.Planning, error) {
	return graph.ReadValue(ctx, p.graph, project, func(v *graph.View) (task.Planning, error) { return Brief(ctx, v, of) })
}

// Brief is Plans.Brief on a snapshot that the caller has.
func Brief(ctx context.Context, v *graph.View, of graph.Brief) (brief task.Planning, err error) {
	plan, err := read(ctx, v, of.ID)
	if err != nil {
		return brief, err
	}
	project, err := loadProject(ctx, v, plan.Request, nil)
	if err != nil {
		return brief, err
	}
	scope, err := scopeOf(ctx, v, plan.Request)
	if err != nil {
		return brief, err
	}
	brief = project.Brief(plan.Request, &v.Project.Settings, scope)
	brief.LastAnswer, err = lastAnswer(ctx, v, of.LastFailure)
	if err != nil || !plan.Request.Replan {
		return brief, err
	}
	report, err := auditScope(ctx, v, plan.Request)
	for _, f := range report.Findings {
		brief.Findings = append(brief.Findings, f.String())
	}
	return brief, err
}

func lastAnswer(ctx context.Context, v *graph.View, failure *graph.Failure) (string, error) {
	if failure == nil {
		return "", nil
	}
	file, err := v.Tx.PeerResultGet(ctx, failure.Peer)
	if errors.Is(err, db.ErrNoRows) {
		return "", nil
	}
	text, _ := peer.ResultText(file) // The failure's cause says so if it is no text.
	return strings.TrimSpace(problem.Clean(string(text), peer.MaxResultBytes)), err
}

// scopeOf is nil for the whole project.
func scopeOf(ctx context.Context, v *graph.View, request planning.Request) (map[string]bool, error) {
	family, err := v.Family(ctx, request.Epic)
	if family == nil {
		return nil, err
	}
	return lists.Set(family), err
}

// loadProject reads the live beads, those of earlier plans of the same documents, and the named ones.
func loadProject(ctx context.Context, v *graph.View, request planning.Request, named []string) (p planning.Project, err error) {
	var earlier []string
	if !request.Replan {
		rows, err := v.Tx.PlannedBeadListMarked(ctx, v.Project.ID)
		if err != nil {
			return p, err
		}
		marked := request.Marked()
		rows = slices.DeleteFunc(rows, func(r *db.PlannedBeadListMarkedRow) bool { return !marked(r.Metadata) })
		earlier = lists.Map(rows, func(r *db.PlannedBeadListMarkedRow) string { return r.ID })
	}
	live, err := v.All(ctx, db.BeadListParams{Live: true})
	if err != nil {
		return p, err
	}
	others, err := v.GetMany(ctx, slices.Concat(named, earlier))
	return planning.Project{Prefix: v.Project.Prefix(), Earlier: lists.Set(earlier), Beads: lists.Index(slices.Concat(live, others), idOf)}, err
}

func idOf(t *bead.Tracked) string { return t.ID }
