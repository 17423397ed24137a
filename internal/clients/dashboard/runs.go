package dashboard

import (
	"io"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
	"github.com/heddle-run/heddle/internal/support/yamldoc"
)

const (
	runsPerPage = 30
	// maxScenarioShown is the size of the largest scenario that a run's page shows, since the page is sent every second.
	maxScenarioShown = 64 << 10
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

// seed is nil if the form's field is empty.
func (v *visit) seed() (*int64, error) {
	if v.text("seed") == "" {
		return nil, nil
	}
	seed, err := strconv.ParseInt(v.text("seed"), 10, 64)
	if err != nil {
		return nil, invalid("seed", "%q is not a whole number that fits in 64 bits", v.text("seed"))
	}
	return &seed, nil
}

func startRun(v *visit) (outcome, error) {
	seed, err := v.seed()
	if err != nil {
		return outcome{}, err
	}
	run, err := v.api.StartRunWithBodyWithResponse(v.Context(), &client.StartRunParams{Seed: seed, IdempotencyKey: v.key()}, "application/yaml", v.scenario())
	if err != nil {
		return outcome{}, atField("scenario", err)
	}
	return outcome{Location: view.RunPath(run.JSON202.ID)}, nil
}

func showRun(v *visit) (view.Page, error) {
	id := v.PathValue("run")
	found, err := v.api.GetRunWithResponse(v.Context(), id)
	if err != nil {
		return view.Page{}, err
	}
	scenario, err := v.api.GetRunScenarioWithResponse(v.Context(), id)
	if err != nil {
		return view.Page{}, err
	}
	timeline, err := v.api.GetRunTimelineWithResponse(v.Context(), id, &client.GetRunTimelineParams{
		FromMs: v.milliseconds("from"), ToMs: v.milliseconds("to"), Group: v.optional("group"), Agent: v.optional("agent"), AgentsAfter: v.optional("after"),
	})
	if err != nil {
		return view.Page{}, err
	}
	var text []byte
	if len(scenario.Body) <= maxScenarioShown {
		text, err = yamldoc.FromJSON(scenario.Body)
	}
	return view.Run(view.RunData{Run: *found.JSON200, Timeline: *timeline.JSON200, Scenario: string(text)}), err
}

// milliseconds is nil for a field that is not a number above 0.
func (v *visit) milliseconds(name string) *int64 {
	ms, err := strconv.ParseInt(v.text(name), 10, 64)
	if err != nil || ms <= 0 {
		return nil
	}
	return &ms
}

func rerunRunDialog(v *visit) (templ.Component, error) {
	found, err := v.api.GetRunWithResponse(v.Context(), v.PathValue("run"))
	if err != nil {
		return nil, err
	}
	return view.RerunRun(*found.JSON200), nil
}

func rerunRun(v *visit) (outcome, error) {
	seed, err := v.seed()
	if err != nil {
		return outcome{}, err
	}
	run, err := v.api.RerunRunWithResponse(v.Context(), v.PathValue("run"), &client.RerunRunParams{Seed: seed, IdempotencyKey: v.key()})
	if err != nil {
		return outcome{}, err
	}
	return outcome{Location: view.RunPath(run.JSON202.ID)}, nil
}

func stopRunDialog(v *visit) (templ.Component, error) { return view.StopRun(v.PathValue("run")), nil }

func stopRun(v *visit) (outcome, error) {
	_, err := v.api.StopRunWithResponse(v.Context(), v.PathValue("run"))
	return noticef("Stopping run %s", v.PathValue("run")), err
}
