package mcpserver

import (
	"context"
	"fmt"
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
)

// plan is what a person approves with a plan's id. A plan has beads, and a replan has changes.
type plan struct {
	State       string                 `json:"state"`
	Summary     string                 `json:"summary,omitempty"`
	WidthBefore int                    `json:"widthBefore,omitempty"`
	Width       int                    `json:"width,omitempty"`
	Waves       int                    `json:"waves,omitempty"`
	Beads       []client.PlannedBead   `json:"beads,omitempty"`
	Changes     []client.PlannedChange `json:"changes,omitempty"`
	Findings    []string               `json:"findings,omitempty"`
	Notes       []string               `json:"notes,omitempty"`
}

func (d *details) addPlan(ctx context.Context, p tracker.Project, b client.Bead) error {
	whole, err := p.PlanOf(ctx, b)
	if whole == nil {
		return err
	}
	d.Plan = &plan{State: whole.State, Summary: clip(whole.Summary, maxText), Notes: few(whole.Notes)}
	if whole.ShapeBefore != nil {
		d.Plan.WidthBefore = whole.ShapeBefore.Width
	}
	if whole.Shape != nil {
		d.Plan.Width, d.Plan.Waves = whole.Shape.Width, len(whole.Shape.Waves)
	}
	for _, f := range whole.Findings {
		d.Plan.Findings = append(d.Plan.Findings, f.Detail)
	}
	beads, err := takeOf(whole.Beads, paging{}, func(b client.PlannedBead) client.PlannedBead {
		b.Title, b.Description, b.AcceptanceCriteria = clip(b.Title, maxTitle), "", ""
		b.Labels, b.DependsOn = few(b.Labels), few(b.DependsOn)
		return b
	})
	if err != nil {
		return err
	}
	changes, err := takeOf(whole.Changes, paging{}, func(c client.PlannedChange) client.PlannedChange {
		c.Title = clip(c.Title, maxTitle)
		return c
	})
	d.Plan.Beads, d.Plan.Changes = beads.Items, changes.Items
	if all := beads.Total + changes.Total; all > len(beads.Items)+len(changes.Items) {
		d.leftOut("plan", fmt.Sprintf("all %d beads of the plan", all))
	} else if slices.ContainsFunc(whole.Beads, func(b client.PlannedBead) bool { return b.Description+b.AcceptanceCriteria != "" }) {
		d.leftOut("plan", "its beads' descriptions and acceptance criteria")
	}
	return err
}

// planLines gives all of a plan's beads, or of a replan's changes.
func planLines(ctx context.Context, p tracker.Project, b client.Bead) (string, error) {
	whole, err := p.PlanOf(ctx, b)
	switch {
	case err != nil:
		return "", err
	case whole == nil:
		return "", fmt.Errorf("%s is not a plan", b.ID)
	case whole.Replan:
		return jsonLines(whole.Changes, itself)
	}
	return jsonLines(whole.Beads, itself)
}
