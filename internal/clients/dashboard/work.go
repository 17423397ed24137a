package dashboard

import (
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/view"
)

const (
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
	frame.Project, err = loadProject(v)
	if err != nil {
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
	b.Inbox, err = loadInbox(v, inboxParams(v, new(v.project()), client.MaxLimit))
	if err != nil {
		return view.Page{}, err
	}
	if b.Stalled() {
		b.Obstacles, err = whyStalled(v)
	}
	return view.Board(b), err
}

// whyStalled asks what holds up a bead that the dispatcher would take, if there is one.
func whyStalled(v *visit) ([]client.Obstacle, error) {
	next, err := client.Collect(v.api.Ready(v.Context(), v.project(), client.ListReadyParams{Dispatchable: new(true), Limit: new(1)}), 1)
	if err != nil || len(next) == 0 {
		return nil, err
	}
	why, err := v.api.ExplainBeadWithResponse(v.Context(), v.project(), next[0].ID)
	if err != nil {
		return nil, err
	}
	return why.JSON200.Obstacles, nil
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

func settings(v *visit) (view.Page, error) {
	project, err := loadProject(v)
	return view.Settings(project), err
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
