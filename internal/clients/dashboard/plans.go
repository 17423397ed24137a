package dashboard

import (
	"github.com/a-h/templ"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

func isPlan(b client.Bead) bool { return bead.Type(b.Type) == bead.PlanType }

func loadPlan(v *visit) (client.PlanProposal, error) {
	found, err := v.api.GetPlanWithResponse(v.Context(), v.project(), v.bead())
	if err != nil {
		return client.PlanProposal{}, err
	}
	return *found.JSON200, nil
}

// showPlan is the page of the bead that stands for a plan, so that every link to that bead leads to the plan.
func showPlan(v *visit, b view.BeadData) (view.Page, error) {
	plan, err := loadPlan(v)
	return view.Plan(b, plan), err
}

// rejectDialog tells what the rejection would do, which differs for a plan.
func rejectDialog(v *visit) (templ.Component, error) {
	b, err := loadBead(v)
	if err != nil || !isPlan(b) {
		return view.RejectBead(v.project(), v.bead()), err
	}
	plan, err := loadPlan(v)
	return view.RejectPlan(v.project(), plan), err
}

func newPlanDialog(v *visit) (templ.Component, error) { return view.NewPlan(v.project()), nil }

func replanDialog(v *visit) (templ.Component, error) {
	frame, err := loadFrame(v)
	return view.NewReplan(frame, v.text("epic")), err
}

func createPlan(v *visit) (outcome, error) {
	if v.text("text") == "" {
		return outcome{}, invalid("text", "Write something first.")
	}
	created, err := v.api.CreatePlanWithResponse(v.Context(), v.project(), client.PlanRequest{
		Documents: []client.PlanDocument{{Name: v.text("name"), Text: v.FormValue("text")}}, Again: v.text("again") != "",
	})
	if err != nil {
		return outcome{}, err
	}
	return outcome{Location: view.RequestedPlanPath(v.project(), *created.JSON200)}, nil
}

func createReplan(v *visit) (outcome, error) {
	created, err := v.api.CreateReplanWithResponse(v.Context(), v.project(), client.ReplanRequest{Epic: v.text("epic")})
	if err != nil {
		return outcome{}, err
	}
	return outcome{Location: view.RequestedPlanPath(v.project(), *created.JSON200)}, nil
}
