package dashboard

import (
	"cmp"
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/dashboard/view"
)

const (
	// wholeGraph is the most beads of a project that is drawn whole.
	wholeGraph = 100
	// partOfGraph is the most beads drawn of an epic or a neighbourhood.
	partOfGraph  = 200
	epicsInMenu  = 200
	epicsPerPage = 30
)

func loadProject(v *visit) (client.Project, error) {
	p, err := v.api.GetProjectWithResponse(v.Context(), v.project())
	if err != nil {
		return client.Project{}, err
	}
	return *p.JSON200, nil
}

// loadFrame reads a project with its open epics, which the board and the graph offer in a menu.
func loadFrame(v *visit) (frame view.ProjectFrame, err error) {
	if frame.Project, err = loadProject(v); err != nil {
		return frame, err
	}
	open := client.ListBeadsParams{Type: new("epic"), Live: new(true), Limit: new(epicsInMenu)}
	frame.Epics, err = client.Collect(v.api.Beads(v.Context(), v.project(), open), epicsInMenu)
	return frame, err
}

func board(v *visit) (view.Page, error) {
	frame, err := loadFrame(v)
	if err != nil {
		return view.Page{}, err
	}
	b := view.BoardData{ProjectFrame: frame, Limit: v.number("limit", view.CardsAtFirst, 1, view.MostCards)}
	filter := client.GetBoardParams{Q: v.optional("q"), Parent: v.optional("parent"), Type: v.optional("type"), Assignee: v.optional("assignee")}
	if labels := v.list("label"); labels != nil {
		filter.Label = &labels
	}
	if priority := v.number("priority", -1, 0, 4); priority >= 0 {
		filter.Priority = &priority
	}
	b.Filtered = filter != client.GetBoardParams{}
	filter.Limit = &b.Limit
	found, err := v.api.GetBoardWithResponse(v.Context(), v.project(), &filter)
	if err != nil {
		return view.Page{}, err
	}
	b.Board = *found.JSON200

	// With work ready and none running, the first thing to know is why.
	next := slices.IndexFunc(b.Cards, func(c client.Card) bool { return c.Stage == client.StageReady })
	if next >= 0 && b.Counts.Running == 0 && !b.Filtered && b.Project.Dispatch.Enabled && b.Project.Pause == nil {
		why, err := v.api.ExplainBeadWithResponse(v.Context(), v.project(), b.Cards[next].ID)
		if err != nil {
			return view.Page{}, err
		}
		b.Obstacles = why.JSON200.Obstacles
	}
	return view.Board(b), nil
}

func graph(v *visit) (view.Page, error) {
	frame, err := loadFrame(v)
	if err != nil {
		return view.Page{}, err
	}
	g := view.GraphData{ProjectFrame: frame, Depth: v.number("depth", 2, 1, view.Deepest)}
	part := client.GetGraphParams{Limit: new(partOfGraph)}
	switch {
	case v.text("around") != "":
		g.Around = v.text("around")
		part.Around, part.Depth = &g.Around, &g.Depth
	case v.text("family") != "":
		g.Family = v.text("family")
		part.Family = &g.Family
	default:
		part.Limit = new(wholeGraph)
	}
	found, err := v.api.GetGraphWithResponse(v.Context(), v.project(), &part)
	switch {
	case client.Code(err) == "bead_not_found":
		g.Error = err.Error()
		return view.Graph(g), nil
	case err != nil:
		return view.Page{}, err
	case found.JSON200.Truncated && g.Around == "" && g.Family == "":
		return view.Page{}, whereTheWorkIs(v, found.JSON200.Cards[0])
	}
	g.Graph = *found.JSON200
	return view.Graph(g), nil
}

// whereTheWorkIs leads to the part of a large graph most worth a look. It goes
// into the address, so that the picture stays put as the work moves on.
func whereTheWorkIs(v *visit, fallback client.Card) error {
	first, err := v.api.GetBoardWithResponse(v.Context(), v.project(), &client.GetBoardParams{Limit: new(1)})
	if err != nil {
		return err
	}
	interest := []client.Stage{client.StageRunning, client.StageFailed, client.StageReady, client.StageBlocked, client.StageDone}
	best := slices.MinFunc(append(first.JSON200.Cards, fallback), func(a, b client.Card) int {
		return cmp.Compare(slices.Index(interest, a.Stage), slices.Index(interest, b.Stage))
	})
	found, err := v.api.GetBeadWithResponse(v.Context(), v.project(), best.ID)
	if err != nil {
		return err
	}
	if parent := found.JSON200.Parent; parent != "" {
		// A parent that is absent, or has too large a family, leaves the bead's own neighbourhood.
		family, err := v.api.GetGraphWithResponse(v.Context(), v.project(), &client.GetGraphParams{Family: &parent, Limit: new(partOfGraph)})
		if err == nil && !family.JSON200.Truncated {
			return elsewhere(view.GraphPath(v.project(), "family", parent))
		}
	}
	return elsewhere(view.GraphPath(v.project(), "around", best.ID))
}

func epics(v *visit) (view.Page, error) {
	project, err := loadProject(v)
	if err != nil {
		return view.Page{}, err
	}
	page, err := v.api.ListEpicsWithResponse(v.Context(), v.project(), &client.ListEpicsParams{Live: new(v.text("show") != "all"), After: v.optional("after"), Limit: new(epicsPerPage)})
	if err != nil {
		return view.Page{}, err
	}
	return view.Epics(project, *page.JSON200), nil
}

func pauseProject(v *visit) (outcome, error) {
	_, err := v.api.PauseProjectWithResponse(v.Context(), v.project(), client.PauseRequest{Reason: "Paused by " + v.caller.Name})
	return noticef("%s starts no more peers", v.project()), err
}

func resumeProject(v *visit) (outcome, error) {
	_, err := v.api.ResumeProjectWithResponse(v.Context(), v.project())
	return noticef("Resumed %s", v.project()), err
}

func retryFailed(v *visit) (outcome, error) {
	retried, err := v.api.RetryFailedWithResponse(v.Context(), v.project())
	if err != nil {
		return outcome{}, err
	}
	return noticef("Retrying %s", view.Counted(len(retried.JSON200.Ids), "bead")), nil
}
