package tracker

import (
	"context"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

// PlanOf reads the plan that a bead stands for. It is nil for any other bead.
func (p Project) PlanOf(ctx context.Context, b client.Bead) (*client.PlanProposal, error) {
	if bead.Type(b.Type) != bead.PlanType {
		return nil, nil
	}
	reply, err := p.API.GetPlanWithResponse(ctx, p.Name, b.ID)
	if err != nil {
		return nil, err
	}
	return reply.JSON200, nil
}
