package dashboard

import (
	"io"
	"strings"

	"github.com/a-h/templ"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
)

const (
	runsPerPage = 30
	// peersOfRun is the most peers that a run's page draws.
	peersOfRun = 1000
)

func runs(v *visit) (view.Page, error) {
	page, err := v.api.ListRunsWithResponse(v.Context(), &client.ListRunsParams{After: v.optional("after"), Limit: new(runsPerPage)})
	if err != nil {
		return view.Page{}, err
	}
	return view.Runs(*page.JSON200), nil
}

func newRun(*visit) (view.Page, error) { return view.NewRun(), nil }

// scenario is the form's text untrimmed, so that an error's line is the one in the field. JSON is YAML too.
func (v *visit) scenario() io.Reader { return strings.NewReader(v.FormValue("scenario")) }

func validateScenario(v *visit) (outcome, error) {
	valid, err := v.api.ValidateScenarioWithBodyWithResponse(v.Context(), "application/yaml", v.scenario())
	if err != nil {
		return outcome{}, atField("scenario", err)
	}
	return noticef("Valid: %s, starting %s in all.", view.Counted(valid.JSON200.Phases, "phase"), view.Counted(valid.JSON200.Peers, "peer")), nil
}

func startRun(v *visit) (outcome, error) {
	run, err := v.api.StartRunWithBodyWithResponse(v.Context(), &client.StartRunParams{IdempotencyKey: v.key()}, "application/yaml", v.scenario())
	if err != nil {
		return outcome{}, atField("scenario", err)
	}
	return outcome{Location: view.RunPath(run.JSON202.ID)}, nil
}

func showRun(v *visit) (view.Page, error) {
	found, err := v.api.GetRunWithResponse(v.Context(), v.PathValue("run"))
	if err != nil {
		return view.Page{}, err
	}
	run := view.RunData{Run: *found.JSON200}
	// If there are too many peers to draw, the ones that hold a slot are more useful than the earliest.
	total := view.AllGroups(run.Run)
	run.OnlyHolding = total.Reserved > peersOfRun && total.Holding > 0
	run.Peers, err = client.Collect(v.api.Peers(v.Context(), client.ListPeersParams{Run: &run.ID, Holding: &run.OnlyHolding, Limit: new(peersOfRun)}), peersOfRun)
	return view.Run(run), err
}

func stopRunDialog(v *visit) (templ.Component, error) { return view.StopRun(v.PathValue("run")), nil }

func stopRun(v *visit) (outcome, error) {
	_, err := v.api.StopRunWithResponse(v.Context(), v.PathValue("run"))
	return noticef("Stopping run %s", v.PathValue("run")), err
}
